package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

const (
	demoIDPrefix = "demo-"
	demoTimeout  = "3s"
	cancelled    = "CANCELLED"

	// patience bounds each wait. It is shorter than the scan's interval, so a lost timer shows.
	patience = 15 * time.Second
)

// A story is one order of the demo: what happens to it, and how it should end.
type story struct {
	name, flow string
	upstream   bool   // created by an event, not over HTTP
	inTime     string // the action taken before the deadline, if any
	want       string

	id       string
	deadline time.Time
	heard    bool // its cancel event has come
}

func play(ctx context.Context, t target) error {
	s, err := openShop(ctx, t)
	if err != nil {
		return err
	}
	defer s.conn.Close()

	// The orders to be left alone come first. Once the others have been cancelled,
	// their deadlines have passed too.
	stories := []*story{
		{name: "paid", flow: "purchase", inTime: "pay", want: "PAID"},
		{name: "boarded", flow: "ride", inTime: "passenger-onboard", want: "TRIP_STARTED"},
		{name: "unpaid", flow: "purchase", want: cancelled},
		{name: "no-show", flow: "ride", want: cancelled},
		{name: "upstream", flow: "purchase", upstream: true, want: cancelled},
	}
	fmt.Printf("\n%d orders, each with a timeout of %s.\n\n", len(stories), demoTimeout)
	run := testenv.UniqueName(demoIDPrefix)
	for _, st := range stories {
		st.id = run + "-" + st.name
		if err := st.begin(ctx, s); err != nil {
			return fmt.Errorf("order %s: %w", st.id, err)
		}
	}
	if err := listen(ctx, s, stories); err != nil {
		return err
	}
	return report(ctx, t, stories)
}

func (st *story) begin(ctx context.Context, s *shop) error {
	waiting, err := st.startClock(ctx, s)
	if err != nil {
		return err
	}
	if waiting.Deadline == nil {
		return fmt.Errorf("it is %s and has no deadline", waiting.Status)
	}
	st.deadline = *waiting.Deadline
	if st.inTime != "" {
		_, err = st.act(ctx, s.target, st.inTime, request{})
	}
	return err
}

// startClock brings the order to the status in which it can time out.
func (st *story) startClock(ctx context.Context, s *shop) (order, error) {
	create := request{Flow: st.flow}
	if st.flow == "purchase" {
		create.Timeout = demoTimeout
	}
	if st.upstream {
		create.EventID = st.id
		create.OrderID = st.id
		create.Action = "create"
		return s.announce(ctx, create)
	}
	if st.flow == "purchase" {
		create.Items = []item{{SKU: "demo-ticket", Quantity: 2}}
		create.Holds = []hold{{Kind: "coupon", ID: "DEMO10"}}
	}
	create.ID = st.id
	fmt.Printf("in   POST /v1/orders  %s %s\n", st.flow, st.id)
	created, err := call[order](ctx, s.target, "", &create)
	if err != nil || st.flow == "purchase" {
		return created, err
	}
	if _, err := st.act(ctx, s.target, "accept", request{DriverID: st.id + "-driver"}); err != nil {
		return order{}, err
	}
	return st.act(ctx, s.target, "driver-arrived", request{Timeout: demoTimeout})
}

func (st *story) act(ctx context.Context, t target, action string, body request) (order, error) {
	fmt.Printf("in   POST /v1/orders/%s/%s\n", st.id, action)
	return call[order](ctx, t, "/"+st.id+"/"+action, &body)
}

// listen prints the demo's cancel events until all that are due have come, or patience runs out.
func listen(ctx context.Context, s *shop, stories []*story) error {
	fmt.Println()
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for slices.ContainsFunc(stories, func(st *story) bool { return st.want == cancelled && !st.heard }) {
		e, err := s.nextCancel(limited)
		if errors.Is(err, context.DeadlineExceeded) {
			return nil // the report names what is missing
		}
		if err != nil {
			return fmt.Errorf("wait for cancel events: %w", err)
		}
		i := slices.IndexFunc(stories, func(st *story) bool { return st.id == e.Subject })
		if i < 0 {
			continue
		}
		stories[i].heard = true
		line := fmt.Sprintf("out  %s.events  %s %s", s.target.prefix, e.routingKey, e.Subject)
		var kinds []string
		for _, released := range e.Data.Released {
			kinds = append(kinds, released.Kind)
		}
		if kinds != nil {
			line += ", released: " + strings.Join(kinds, ", ")
		}
		fmt.Println(line)
	}
	return nil
}

func report(ctx context.Context, t target, stories []*story) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nORDER\tSTATUS\tBY\tLATE BY\tRESULT")
	wrong := 0
	for _, st := range stories {
		end, err := call[order](ctx, t, "/"+st.id, nil)
		if err != nil {
			return err
		}
		changes, err := call[history](ctx, t, "/"+st.id+"/history", nil)
		if err != nil {
			return err
		}
		source := "-"
		late := "-"
		result := "ok"
		if n := len(changes.Items); n > 0 {
			source = changes.Items[n-1].Source
		}
		if end.CancelledAt != nil {
			late = end.CancelledAt.Sub(st.deadline).Round(100 * time.Microsecond).String()
		}
		if err := st.judge(end); err != nil {
			result = "WRONG: " + err.Error()
			wrong++
		}
		fmt.Fprintf(table, "%s %s\t%s\t%s\t%s\t%s\n", st.name, st.flow, end.Status, source, late, result)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if wrong > 0 {
		return fmt.Errorf("%d of %d orders did not end as they should", wrong, len(stories))
	}
	fmt.Println("\nEvery order ended as it should.")
	return nil
}

func (st *story) judge(end order) error {
	switch {
	case end.Status != st.want:
		return fmt.Errorf("should be %s", st.want)
	case st.want != cancelled && st.heard:
		return errors.New("a cancel event went out")
	case st.want != cancelled:
		return nil
	case end.CancelType != "TIMEOUT" || end.CancelledAt == nil:
		return errors.New("not cancelled by its timeout")
	case end.CancelledAt.Before(st.deadline):
		return errors.New("cancelled early")
	case !st.heard:
		return errors.New("no cancel event went out")
	}
	return nil
}
