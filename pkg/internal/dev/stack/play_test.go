package main

import (
	"testing"
	"time"
)

func TestDemoJudgesEachWrongOutcome(t *testing.T) {
	deadline := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	timedOut := func(late time.Duration) order {
		return order{Status: cancelled, CancelType: "TIMEOUT", CancelledAt: new(deadline.Add(late))}
	}
	for name, c := range map[string]struct {
		want    string
		heard   bool
		end     order
		verdict string
	}{
		"on time":    {cancelled, true, timedOut(0), ""},
		"left alone": {"PAID", false, order{Status: "PAID"}, ""},
		"early":      {cancelled, true, timedOut(-time.Microsecond), "cancelled early"},
		"still open": {cancelled, false, order{Status: "WAIT_PAY"}, "should be CANCELLED"},
		"silent":     {cancelled, false, timedOut(0), "no cancel event went out"},
		"by someone": {
			cancelled,
			true,
			order{Status: cancelled, CancelType: "CUSTOMER", CancelledAt: &deadline},
			"not cancelled by its timeout",
		},
		"paid but ended":     {"PAID", true, timedOut(0), "should be PAID"},
		"paid but announced": {"PAID", true, order{Status: "PAID"}, "a cancel event went out"},
	} {
		st := story{want: c.want, heard: c.heard, deadline: deadline}
		got := ""
		if err := st.judge(c.end); err != nil {
			got = err.Error()
		}
		if got != c.verdict {
			t.Errorf("%s: verdict %q, want %q", name, got, c.verdict)
		}
	}
}
