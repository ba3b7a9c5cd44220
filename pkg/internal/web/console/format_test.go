package console

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/wire"
)

func TestEveryTemplateParses(t *testing.T) {
	for name, page := range new(Console).parsePages() {
		if page.Lookup("title") == nil || page.Lookup("main") == nil {
			t.Errorf("%s lacks a title or a main part", name)
		}
	}
}

func TestValuesReadWell(t *testing.T) {
	for _, c := range [][2]string{
		{count(999), "999"}, {count(1234567), "1,234,567"}, {grouped(-123456), "-123,456"},
		{span(12 * time.Millisecond), "12 ms"}, {span(1500 * time.Millisecond), "1.5 s"}, {span(3 * time.Hour), "3 h"},
		{countdown(0), "due"}, {countdown(59_001), "01:00"}, {countdown(3_723_000), "1:02:03"}, {countdown(90_000_000), "1d 01h"},
		{gist([]byte(`{"id":"0","dry_run":false,"done":2,"failed":0,"ids":["a"]}`)), `id: 0 · done: 2 · ids: ["a"]`},
		{readable([]byte(`{"名":1}`)), "{\n  \"名\": 1\n}"},
		{readable([]byte("a\x00\xff\u202eb")), `a\u0000\xff\u202eb`},
		{readable([]byte(strings.Repeat("x", maxShown+2)))[maxShown:], "\n… and 2 more bytes"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestChartsAreToScale(t *testing.T) {
	minutes := make([]postgres.Minute, activityMinutes)
	minutes[1] = postgres.Minute{Timeouts: 400, ByScan: 100, Median: 10 * time.Millisecond, P99: 10 * time.Second}
	rate := timeoutsChart(minutes, time.UTC)
	if bar := rate.Columns[1]; rate.Y[0] != "400" || bar.TimerHeight != 75 || bar.ScanHeight != 25 || bar.Top != 0 {
		t.Errorf("the axis is %v and the bar %+v", rate.Y, bar)
	}
	if late := latenessChart(minutes, time.UTC); late.Y[0] != "10 s" || late.First != "M12 75.0h3" || late.Second != "M12 0.0h3" {
		t.Errorf("the axis is %v and the lines %q and %q", late.Y, late.First, late.Second)
	}
}

func TestAPolicySurvivesItsForm(t *testing.T) {
	const terms = `"flow":"ride","status":"DRIVER_ARRIVED","priority":-3,"valid_from":"2027-01-01T00:00:00.5Z",
		"valid_until":"2027-02-01T00:00:00Z","timeout":"never","remind_before":"0s","on_timeout":"extend","extend_by":"1h30m",
		"max_extensions":0,"on_late_payment":"refund","free_wait":"4m","wait_fee_per_minute":50,"cancel_fee":500,"compensation":0`
	decoder := wire.Decoder{Zone: time.FixedZone("", 8*3600)}
	for _, match := range []string{
		`{}`, `{"sku":"A1","category":"门票","customer_tag":"frequent_no_show","labels":{"city":"上海","a":"b=c"}}`,
		`{"labels":{"a=b":" c\nd"}}`,
	} {
		want, err := decoder.Policy("p", []byte(`{"match":`+match+`,`+terms+`}`))
		if err != nil {
			t.Fatal(err)
		}
		body, err := policyJSON(policyFields(new(order.Flows)), policyValues(want, decoder.Zone))
		if err != nil {
			t.Fatal(err)
		}
		got, err := decoder.Policy("p", body)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", body, err, diff)
		}
	}
	for _, labels := range []string{"city", "a=1\r\na=2", `{"a":1}`} {
		if _, err := policyJSON(policyFields(new(order.Flows)), url.Values{"match.labels": {labels}}); order.CodeOf(err) != order.Invalid {
			t.Errorf("the labels %q gave %v", labels, err)
		}
	}
}
