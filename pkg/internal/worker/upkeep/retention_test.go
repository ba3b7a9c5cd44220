package upkeep_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

const letter = `INSERT INTO dead_letters (order_id, state, handled_at, kind, reason, error, attempts, event_id,
		subscription, seq, exchange, routing_key, message_id, headers, body, digest, received_at)
	VALUES ($1, $2, now() - $3::interval, 'delivery', 'delivery_failed', '', 1, '', '',
		1, '', '', '', '', '', '', now())`

func TestRetention(t *testing.T) {
	r := rig.New(t, rig.Env{
		"LAPSE_SCAN_BATCH_SIZE":    "3",
		"LAPSE_SCAN_GRACE":         "1ms",
		"LAPSE_RECONCILE_INTERVAL": "never",
	})
	r.StartAPI()
	purge := func() { r.MustRun(rig.Env{"LAPSE_RETENTION_ORDERS": "30d"}, "--cron", "--once") }
	expect := func(t *testing.T, want, query string) {
		t.Helper()
		var got string
		rig.Must(t, r.DB().GetContext(t.Context(), &got,
			`SELECT coalesce(string_agg(x, ' ' ORDER BY x), '') FROM (`+query+`) q(x)`))
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", query, got, want)
		}
	}

	// Those to spare sort first, and fill more than a batch.
	cancelled := []string{
		"dead-letter",
		"held",
		"locked",
		"parked",
		"recent",
		"refund",
		"timer",
		"undelivered",
		"x-refunded",
		"x-replayed",
	}
	for i := range 7 {
		cancelled = append(cancelled, fmt.Sprint("x-", i))
	}
	for _, id := range cancelled {
		r.Create(`{"flow":"purchase","id":"` + id + `","items":[{"sku":"A"}]}`)
		r.Act(id, "cancel", "")
	}
	r.Create(`{"flow":"purchase","id":"open"}`)
	r.Create(`{"flow":"ride","id":"x-ride"}`)
	r.Act("x-ride", "accept", `{"driver_id":"d"}`)
	r.Act("x-ride", "driver-arrived", fmt.Sprintf(`{"occurred_at":%d}`, time.Now().Add(-time.Hour).Unix()))
	for _, id := range []string{"refund", "x-refunded"} {
		r.Refused(http.StatusConflict, order.LatePayment, http.MethodPost, "/v1/orders/"+id+"/pay", "")
	}
	r.MustRun(nil, "--cron", "--once")
	r.Exec(`UPDATE orders SET created_at = now() - interval '40d';
		UPDATE orders SET finished_at = now() - interval '31d' WHERE finished_at IS NOT NULL AND id <> 'recent';
		UPDATE orders SET wake_at = now() + interval '1h' WHERE id = 'timer';
		UPDATE orders SET state = replace(state::text, 'released', 'held')::json WHERE id = 'held';
		UPDATE refunds SET resolved_at = now() WHERE order_id = 'x-refunded';
		INSERT INTO parked (order_id, request_id, parked_at, retry_at, input)
			VALUES ('parked', 'e', now(), now() + interval '1h', '{}');
		DELETE FROM outbox;
		INSERT INTO outbox (subscription, next_at, size, order_ids, seqs, event_keys, created_at)
		VALUES ('exchange', now(), 1, '{undelivered}', '{1}', '{purchase.order.created}', now())`)
	r.Exec(letter, "dead-letter", "open", "90d")
	r.Exec(letter, "x-replayed", "replayed", "1d")

	t.Run("orders stay by default", func(t *testing.T) {
		r.MustRun(nil, "--cron", "--once")
		expect(t, "19", `SELECT count(*)::text FROM orders`)
	})

	t.Run("finished orders go with their history unless something is left to do", func(t *testing.T) {
		// As a late payment would: it has the lock, and commits its refund afterwards.
		payment := r.DB().MustBeginTx(t.Context(), nil)
		payment.MustExecContext(t.Context(), `SELECT FROM orders WHERE id = 'locked' FOR NO KEY UPDATE;
			INSERT INTO refunds (order_id, reason, provider, reference, currency, at)
				VALUES ('locked', 'late_payment', '', '', '', now())`)
		purge()
		rig.Must(t, payment.Commit())
		purge()
		const spared = "dead-letter held locked open parked recent refund timer undelivered"
		expect(t, spared, `SELECT id FROM orders`)
		expect(t, spared, `SELECT DISTINCT order_id FROM history`)
		expect(t, "x-ride", `SELECT order_id FROM ledger`)
		r.Create(`{"flow":"ride","id":"x-0"}`)
	})

	t.Run("old keys, handled dead letters and spent hold-offs go", func(t *testing.T) {
		for range 4 {
			r.Exec(letter, "old", "discarded", "31d")
		}
		r.Exec(`INSERT INTO requests SELECT n || 'd', '', now() - n * interval '1d', '{}'
			FROM unnest('{6,8,9,10,11}'::int[]) n;
			INSERT INTO holdoffs SELECT now() - n * interval '1h' FROM unnest('{0,2,3,4,5,6,7}'::int[]) n`)
		purge()
		expect(t, "6d", `SELECT key FROM requests`)
		expect(t, "dead-letter x-replayed", `SELECT order_id FROM dead_letters`)
		expect(t, "0 2 7", `SELECT extract(hour FROM now() - at)::text FROM holdoffs`)
	})
}
