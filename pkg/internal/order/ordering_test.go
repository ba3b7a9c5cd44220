package order

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// randomStory is what happened to one order, in order.
func randomStory(t *rapid.T) []Input {
	maybe := func(in Input) []Input { return oneOf(t, in.Action().Name, nil, []Input{in}) }
	if rapid.Bool().Draw(t, "purchase") {
		return slices.Concat([]Input{create("purchase", twoOfA)}, oneOf(t, "ending",
			[]Input{act("cancel")},
			slices.Concat([]Input{pay("p1")}, maybe(pay("p1")), maybe(act("ship")), maybe(act("complete")))))
	}
	story := []Input{create("ride")}
	last := rapid.IntRange(0, 2).Draw(t, "reassignments")
	for i := 0; ; i++ {
		by := func(action string) Input { return act(action).driver(fmt.Sprint("d", i)) }
		assign := by("reassign")
		if i == 0 {
			assign = by("accept")
		}
		story = slices.Concat(story, []Input{assign}, maybe(by("driver-arriving")))
		if i == last {
			return slices.Concat(story, oneOf(t, "ending", nil, []Input{by("driver-arrived")},
				slices.Concat([]Input{by("driver-arrived"), by("passenger-onboard")}, maybe(by("trip-progress")),
					maybe(by("finish")))))
		}
		story = append(story, maybe(by("driver-arrived"))...)
	}
}

func TestAnyOrderingAndRepetitionOfEventsEndsTheSame(t *testing.T) {
	flows := newSim(t).Flows
	rapid.Check(t, func(t *rapid.T) {
		story := randomStory(t)
		// Without times of their own, only the order of two reassignments is unknowable.
		timed := rapid.Bool().Draw(t, "timed") ||
			slices.ContainsFunc(story, func(in Input) bool { return in.Action().DriverID == "d2" })
		for i := range story {
			story[i] = story[i].event(fmt.Sprint("e", i))
			if timed {
				story[i] = story[i].occurred(time.Duration(i) * 4 * time.Minute)
			}
		}
		end := func(events []Input) (*View, Level) {
			s := simOf(t, flows).at(time.Hour)
			s.Stock["A"] = &Level{OnHand: 10}
			s.policies(fares)
			for _, in := range events {
				if err := s.try(in).Err; err != nil {
					t.Fatalf("%s: %v", in.Action().Name, err)
				}
			}
			equal(t, "parked", s.caseOf("o").Parked, nil)
			equal(t, "dropped", len(s.caseOf("o").Dropped), 0)
			equal(t, "refunds", s.refunds(), nil)
			v := s.view()
			for i := range v.Payments {
				v.Payments[i].At = time.Time{} // of whichever notice came first
			}
			v.Version = 0 // a step that was passed over is no change
			return v, *s.Stock["A"]
		}
		want, wantStock := end(story)
		for range 5 {
			repeats := rapid.SliceOfN(rapid.SampledFrom(story), 0, 4).Draw(t, "repeats")
			got, gotStock := end(rapid.Permutation(slices.Concat(story, repeats)).Draw(t, "delivery"))
			equal(t, "order", got, want)
			equal(t, "stock", gotStock, wantStock)
		}
	})
}
