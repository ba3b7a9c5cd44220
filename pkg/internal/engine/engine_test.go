package engine

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/order"
)

func summary(results []Result) (words []string) {
	for _, r := range results {
		if r.Err != nil {
			words = append(words, string(order.CodeOf(r.Err)))
		} else {
			words = append(words, string(r.Outcome))
		}
	}
	return words
}

func TestInputsOfOneBatchSeeThoseBeforeThem(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	got := summary(f.Apply(t.Context(), []order.Input{
		act("b", "pay"), create("b"), create("a"), act("b", "pay"), act("a", "cancel"), act("b", "cancel"),
		act("a", "pay"),
	}))
	want := []string{"not_found", "applied", "applied", "applied", "applied", "invalid_transition", "late_payment"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	f.wantOrders("a=CANCELLED b=PAID")
	if n := f.text(`SELECT count(DISTINCT xmin::text) FROM history_packed`); n != "1" {
		t.Errorf("it took %s transactions, though a refusal is no failure", n)
	}
}

func TestQueueKeepsAnOrdersInputsBehindItsSlowBatch(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	// The insert lasts for as long as a function exists, which holds on a Citus worker too.
	f.exec(`CREATE FUNCTION gate() RETURNS int RETURN 0`)
	f.exec(`CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
		WHILE EXISTS (SELECT FROM pg_proc WHERE proname = 'gate' AND pronamespace = TG_TABLE_SCHEMA::regnamespace)
			LOOP PERFORM pg_sleep(0.01); END LOOP;
		RETURN NEW; END$$`)
	f.exec(`CREATE TRIGGER linger BEFORE INSERT ON orders FOR EACH ROW WHEN (NEW.id = 'slow') EXECUTE FUNCTION
		linger()`)

	q := NewQueue(f.Engine, time.Minute)
	send := func(in order.Input) *call {
		c := newCall(in, nil)
		q.arrivals <- c
		return c
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	defer stop()
	calls := []*call{send(create("slow"))}
	running.Go(func() { q.Run(ctx) })
	for f.text(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'active'
			AND query LIKE '%INSERT INTO orders%' AND query_start < now() - interval '100 ms'`) == "0" {
		select {
		case <-calls[0].done:
			t.Fatalf("the create was not held: %v", calls[0].result.Err)
		case <-time.After(10 * time.Millisecond):
		}
	}
	calls = append(calls, send(act("slow", "pay")), send(act("slow", "ship")))
	must(t, q.Do(ctx, create("other")).Err)
	f.wantOrders("other=WAIT_PAY")

	f.exec(`DROP FUNCTION gate`)
	for i, want := range []string{"WAIT_PAY", "PAID", "SHIPPED"} {
		<-calls[i].done
		if r := calls[i].result; r.Err != nil || r.Order.Status != want {
			t.Errorf("input %d gave %+v, %v; want %s", i, r.Order, r.Err, want)
		}
	}
}

func TestFailingMembersAreSplitOffAndTheRestCommit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.exec(`INSERT INTO stock (sku, on_hand) VALUES ('A1', 10)`)
	f.mustApply(create("a"), create("b"), create("c"), create("d"), create("e"))
	f.exec(`UPDATE orders SET state = '[]' WHERE id = 'b'`)
	f.exec(`ALTER TABLE orders ADD CHECK (id <> 'd' OR status = 'WAIT_PAY')`)

	got := summary(f.Apply(t.Context(), []order.Input{
		act("a", "pay"), act("b", "pay"), act("c", "pay"), act("d", "pay"), act("e", "pay"),
	}))
	if want := []string{"applied", "internal", "applied", "internal", "applied"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	f.wantOrders("a=PAID b=WAIT_PAY c=PAID d=WAIT_PAY e=PAID")
	if got := f.text(`SELECT on_hand || ' on hand, ' || held || ' held' FROM stock`); got != "7 on hand, 2 held" {
		t.Errorf("stock is %s", got)
	}
}

func TestFireTakesOnlyWhatIsDueOnTheDatabasesClock(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	overdue := create("overdue")
	overdue.Op = order.Create{Flow: "purchase", Timing: order.Timing{Deadline: time.Now().Add(-time.Hour)}}
	f.mustApply(overdue, create("running"))
	fired, err := f.Fire(t.Context(), postgres.Claim{Scope: f.Scope(), DueBy: time.Now().
		Add(24 * time.Hour), Limit: 10}, order.FromTimer)
	if err != nil || fired.TimedOut != 1 || len(fired.Failed) > 0 {
		t.Errorf("got %+v, %v", fired, err)
	}
	f.wantOrders("overdue=CANCELLED running=WAIT_PAY")
}
