package operating

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
)

func createEvent(id, sku string) string {
	return fmt.Sprintf(
		`{"event_id":"e-%s","order_id":%q,"action":"create","flow":"purchase","timeout":"2h","items":[{"sku":%q}]}`,
		id,
		id,
		sku,
	)
}

func TestUpstreamLetters(t *testing.T) {
	t.Parallel()
	r := rig.New(t, timersOnly)
	shop := r.Broker.Name("shop")
	rig.Must(t, r.Channel().ExchangeDeclare(shop, amqp.ExchangeTopic, true, false, false, false, nil))
	r.StartAPI()
	r.StartConsumer(rig.Env{
		"LAPSE_TIME_ZONE": "+08:00",
		"LAPSE_UPSTREAM_SOURCES": fmt.Sprintf(`[{"exchange":%q,"routing_key":"placed","action":"create",
			"flow":"purchase","fields":{"order_id":"no","items":"lines","deadline":"pay_by"}}]`, shop),
	})

	r.Step("a replay keeps the first time and the trace, and says who did it", func(t *testing.T, r *rig.Rig) {
		const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
		events := r.Subscribe()
		setStock(r, "late", 0)
		r.Publish(r.Broker.Prefix+".upstream", "k", amqp.Publishing{
			Body:    []byte(createEvent("first", "late")),
			Headers: amqp.Table{"traceparent": trace},
		})
		l := awaitLetters(r, "order_id=first", 1)[0]
		id := fmt.Sprint(l.ID)
		setStock(r, "late", 1)

		expect(t, command[api.Report](r, 0, "dlq", "replay", id, "--dry-run", "--as", "day-shift"), counts{Done: 1})
		r.Refused(404, order.NotFound, http.MethodGet, "/v1/orders/first", "")
		equal(t, "state after a dry run", letter(r, l.ID).State, api.LetterOpen)

		expect(t, command[api.Report](r, 0, "dlq", "replay", "--order", "first", "--since", "1h", "--as", "day-shift"),
			counts{Done: 1})
		equal(t, "deadline", *r.Order("first").Deadline, l.ReceivedAt.Add(2*time.Hour))
		change := lastChange(r, "first")
		equal(t, "source and request", []string{change.Source, change.RequestID}, []string{"replay", "e-first"})
		equal(t, "traceparent", events.Await("first", order.EventCreated).TraceParent, trace)
		whole := letter(r, l.ID)
		equal(t, "letter", []string{whole.State, whole.HandledBy, whole.Text},
			[]string{"replayed", "day-shift", createEvent("first", "late")})
		equal(t, "audit log", actionsOf(r, "day-shift"), []string{"replay", "replay-result"})
		expect(t, post(r, "dead-letters/"+id+"/replay", ""), counts{Unchanged: 1})
	})

	r.Step("a command without the consumer's settings reads a mapped message", func(t *testing.T, r *rig.Rig) {
		setStock(r, "mapped", 0)
		payBy := time.Now().Add(48 * time.Hour).Truncate(time.Second)
		local := payBy.In(time.FixedZone("", 8*3600)).Format(time.DateTime)
		r.Publish(shop, "placed", amqp.Publishing{
			Body: fmt.Appendf(nil, `{"no":77,"lines":[{"sku":"mapped"}],"pay_by":%q}`, local),
		})
		awaitLetters(r, "order_id=77", 1)
		setStock(r, "mapped", 1)
		expect(t, command[api.Report](r, 0, "dlq", "replay", "--order", "77"), counts{Done: 1})
		equal(t, "deadline", *r.Order("77").Deadline, payBy)
	})

	r.Step("an outage stops the run and uses no attempt, and a failure uses one", func(t *testing.T, r *rig.Rig) {
		setStock(r, "outage", 0)
		r.Upstream(createEvent("outage", "outage"))
		l := awaitLetters(r, "order_id=outage", 1)[0]
		setStock(r, "outage", 1)
		const diskFull, raised = "53100", "P0001"

		mend := failWrites(r, "INSERT", "NEW.id = 'outage'", diskFull)
		equal(t, "report", command[api.Report](r, 1, "dlq", "replay", "--order", "outage"), api.Report{Stopped: true})
		equal(t, "letter", letter(r, l.ID).DeadLetter, l)
		mend()

		mend = failWrites(r, "INSERT", "NEW.id = 'outage'", raised)
		defer mend()
		expect(t, post(r, "dead-letters/replay", `{"order_id":"outage"}`), counts{Failed: 1})
		again := letter(r, l.ID)
		equal(t, "letter", fmt.Sprint(again.State, " ", again.Reason, " ", again.Attempts), "open event_failed 2")
	})

	r.Step("a payment replayed after the cancel is listed for refund", func(t *testing.T, r *rig.Rig) {
		r.Create(`{"id":"refunded","flow":"purchase","amount":500}`)
		mend := failWrites(r, "UPDATE", "NEW.status = 'PAID'", "P0001")
		r.Upstream(`{"order_id":"refunded","action":"pay","payment":{"reference":"pi_9"}}`)
		awaitLetters(r, "order_id=refunded", 1)
		mend()
		r.Act("refunded", "cancel", "")
		expect(t, post(r, "dead-letters/replay", `{"order_id":"refunded"}`), counts{Done: 1})

		refunds := command[api.Page[api.Refund]](r, 0, "refunds").Items
		if len(refunds) != 1 || refunds[0].Payment.Reference != "pi_9" {
			t.Fatalf("refunds: %+v", refunds)
		}
		r.MustRun(rig.NoBroker, "refunds", "resolve", fmt.Sprint(refunds[0].ID), "--as", "finance")
		equal(t, "refunds due", len(list[api.Refund](r, "refunds")), 0)
		equal(t, "resolved by", list[api.Refund](r, "refunds?all=true")[0].ResolvedBy, "finance")
		r.Refused(404, order.NotFound, http.MethodPost, fmt.Sprintf("/v1/admin/refunds/%d/resolve", refunds[0].ID), "")
	})

	r.Step("a message cannot steer the terminal", func(t *testing.T, r *rig.Rig) {
		const nasty = "订单\x1b[2J\a\r\x7f\u009b\u202e\u2066\u2028\U000e0041"
		const id = `订单\u202e`
		r.Publish(r.Broker.Prefix+".upstream", nasty,
			amqp.Publishing{
				Body:      []byte(nasty + "\x00\x9b\nid: forged"),
				MessageId: nasty,
				Headers:   amqp.Table{nasty: nasty},
			},
			amqp.Publishing{Body: []byte(`{"order_id":"` + id + `","action":"订单\u202e"}`)})
		raw := awaitLetters(r, "reason=malformed", 1)[0]
		awaitLetters(r, "reason=unknown_action", 1)
		for _, args := range [][]string{
			{"list"},
			{"show", "--all"},
			{"list", "--json"},
			{"show", "--all", "--json"},
			{"replay", "--all", "--dry-run"},
		} {
			out := r.MustRun(rig.NoBroker, append([]string{"dlq"}, args...)...)
			if !utf8.ValidString(out) ||
				strings.ContainsFunc(out, func(c rune) bool { return c != '\n' && !unicode.IsGraphic(c) }) ||
				strings.Contains(out, "\nid: forged") || !strings.Contains(out, "订单") {
				t.Errorf("dlq %v printed %q", args, out)
			}
		}
		shown := command[api.Page[api.Letter]](r, 0, "dlq", "show", fmt.Sprint(raw.ID)).Items[0]
		equal(t, "routing key and body",
			[]string{shown.RoutingKey, string(shown.Bytes)}, []string{nasty, nasty + "\x00\x9b\nid: forged"})
	})

	r.Step("lists page and filter, and a discard closes only what it selects", func(t *testing.T, r *rig.Rig) {
		r.Exec(`INSERT INTO dead_letters (kind, reason, error, attempts, order_id, event_id, subscription, seq,
				exchange, routing_key, message_id, headers, body, digest, received_at)
			SELECT 'upstream', 'many', '', 1, '', '', '', 0, '', '', '', '', '', '', now()
				FROM generate_series(1, 2100)`)
		all := command[api.Page[api.DeadLetter]](r, 0, "dlq", "list", "--reason", "many")
		if len(all.Items) != 2100 || all.NextCursor != nil {
			t.Fatalf("listed %d, then %v", len(all.Items), all.NextCursor)
		}
		first := command[api.Page[api.DeadLetter]](r, 0, "dlq", "list", "--reason", "many", "--limit", "2")
		equal(
			t,
			"two pages",
			append(first.Items,
				list[api.DeadLetter](r, "dead-letters?reason=many&limit=3&cursor="+*first.NextCursor)...),
			all.Items[:5],
		)
		equal(t, "largest group", list[api.LetterGroup](r, "dead-letters/groups")[0].Count, 2100)

		others := r.Count(`SELECT count(*) FROM dead_letters WHERE state = 'open' AND reason <> 'many'`)
		p, _ := r.Run(rig.NoBroker, "dlq", "discard", "--reason", "many")
		equal(t, "summary", p.Stdout(), "2100 matched, 2100 discarded, 0 unchanged, 0 failed.\n")
		if !strings.Contains(p.Output(), "1000 so far") {
			t.Errorf("no progress line in %q", p.Output())
		}
		equal(t, "open letters", r.Count(`SELECT count(*) FROM dead_letters WHERE state = 'open'`), others)
	})

	r.Step("two operators replay one reason and one is killed", testRivalReplays)
}

func testRivalReplays(t *testing.T, r *rig.Rig) {
	const n = 40
	setStock(r, "rival", 0)
	setStock(r, "never", 0)
	events := []string{createEvent("hopeless", "never"), `{"order_id":"bystander","action":"dance"}`}
	for i := range n {
		events = append(events, createEvent(fmt.Sprint("rival-", i), "rival"))
	}
	r.Upstream(events...)
	awaitLetters(r, "reason=out_of_stock", n+1)
	bystander := awaitLetters(r, "order_id=bystander", 1)
	setStock(r, "rival", 100)

	// The first dies at the worst moment: its page applied, and not yet marked.
	r.Exec(`CREATE TABLE gate (); CREATE FUNCTION pass_gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM
		FROM gate; RETURN NEW; END $$;
		CREATE TRIGGER pass_gate BEFORE UPDATE ON dead_letters FOR EACH ROW EXECUTE FUNCTION pass_gate()`)
	gate, err := r.DB().BeginTx(t.Context(), nil)
	rig.Must(t, err)
	_, err = gate.ExecContext(t.Context(), `LOCK gate`)
	rig.Must(t, err)
	replay := []string{"dlq", "replay", "--reason", "out_of_stock", "--rate", "100", "--json", "--as"}
	doomed := r.Launch(testenv.Consumer, rig.NoBroker, append(replay, "doomed")...)
	rig.Eventually(t, "the first page", func() bool { return available(r, "rival") < 100 })
	survivor := r.Launch(testenv.Consumer, rig.NoBroker, append(replay, "survivor")...)
	rig.Eventually(t, "the second operator", func() bool { return len(actionsOf(r, "survivor")) > 0 })
	doomed.Kill()
	rig.Must(t, gate.Rollback())
	released := time.Now()
	status, err := survivor.Wait(t.Context())
	rig.Must(t, err)

	expect(t, decode[api.Report](t, survivor.Stdout()), counts{Done: n, Failed: 1})
	equal(t, "exit status", status, 1)
	if took := time.Since(released); took < 300*time.Millisecond {
		t.Errorf("%d letters at 100 a second took only %s", n, took)
	}
	equal(t, "history rows", r.Count(`SELECT count(*) FROM history WHERE order_id LIKE 'rival-%'`), n)
	equal(t, "stock", available(r, "rival"), 100-n)
	equal(t, "attempts of the one that failed again", awaitLetters(r, "reason=out_of_stock", 1)[0].Attempts, 2)
	equal(t, "another reason's letter", awaitLetters(r, "order_id=bystander", 1), bystander)
	equal(t, "the killed run's trace", actionsOf(r, "doomed"), []string{"replay"})
}

// hook is a webhook that counts the calls that it takes under each event id.
type hook struct {
	*httptest.Server
	down  atomic.Bool
	mu    sync.Mutex
	taken map[string]int
}

func newHook(t *testing.T) *hook {
	h := &hook{taken: map[string]int{}}
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.taken[r.Header.Get("Webhook-Id")]++
	}))
	t.Cleanup(h.Close)
	return h
}

func (h *hook) calls(eventID string) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.taken[eventID]
}

func TestSendingAgain(t *testing.T) {
	t.Parallel()
	h := newHook(t)
	r := rig.New(t, timersOnly)
	r.StartAPI()
	r.StartConsumer(rig.Env{"LAPSE_SUBSCRIPTIONS": fmt.Sprintf(
		`[{"name":"notices","events":["*.order.cancelled"],"url":%q,`+
			`"secret":"whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="}]`,
		h.URL)})
	cancelled := func(r *rig.Rig, id string) {
		r.Create(fmt.Sprintf(`{"id":%q,"flow":"purchase"}`, id))
		r.Act(id, "cancel", "")
	}
	drained := func(r *rig.Rig) {
		rig.Eventually(r.T, "an empty outbox", func() bool { return r.Count(`SELECT count(*) FROM outbox`) == 0 })
	}

	r.Step("a delivery letter keeps its id, and needs its order and its subscription", func(t *testing.T, r *rig.Rig) {
		h.down.Store(true)
		for _, id := range []string{"kept", "purged", "orphan"} {
			cancelled(r, id)
		}
		awaitLetters(r, "kind=delivery", 3)
		kept := awaitLetters(r, "order_id=kept", 1)[0]
		r.Exec(`DELETE FROM history WHERE order_id = 'purged'; DELETE FROM orders WHERE id = 'purged';
			UPDATE dead_letters SET subscription = 'removed' WHERE order_id = 'orphan'`)
		h.down.Store(false)

		expect(t, command[api.Report](r, 1, "dlq", "replay", "--kind", "delivery"), counts{Done: 1, Failed: 2})
		drained(r)
		equal(t, "calls", h.calls(kept.EventID), 1)
		equal(t, "the purged one", awaitLetters(r, "reason=not_found", 1)[0].OrderID, "purged")
		equal(t, "the orphan", awaitLetters(r, "reason=unknown_subscription", 1)[0].OrderID, "orphan")
	})

	r.Step("resend repeats events under the same ids", func(t *testing.T, r *rig.Rig) {
		first := r.Subscribe()
		cancelled(r, "lost")
		created := first.Await("lost", order.EventCreated)
		ended := first.Await("lost", order.EventCancelled)
		drained(r)
		since := created.Time.Format(time.RFC3339Nano)

		again := r.Subscribe()
		expect(t, command[api.Report](r, 0, "resend", "--since", since, "--subscription", "exchange"), counts{Done: 2})
		for _, e := range []rig.Event{created, ended} {
			equal(t, "event", string(again.Await("lost", e.Type).Delivery.Body), string(e.Delivery.Body))
		}
		expect(t, post(r, "resend", `{"order_id":"lost","dry_run":true}`), counts{Done: 2})
		drained(r)
		equal(t, "webhook calls", h.calls(ended.ID), 1)

		expect(t, post(r, "resend", `{"order_id":"lost","subscription":"notices"}`), counts{Done: 1})
		expect(t, post(r, "resend", fmt.Sprintf(`{"since":%q}`, since)), counts{Done: 2})
		drained(r)
		equal(t, "webhook calls", []int{h.calls(created.ID), h.calls(ended.ID)}, []int{0, 3})
		refused(r, "exchange, notices", "resend", "--since", "1h", "--subscription", "notcies")
	})
}
