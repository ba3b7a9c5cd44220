// Package doubts tests, on the built binaries, that an order which may have been
// paid is never cancelled, and that one order's trouble stays its own.
package doubts

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/lib/pq"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

// eager makes any timeout that can happen, happen soon.
var eager = rig.Env{"LAPSE_SCAN_INTERVAL": "100ms", "LAPSE_SCAN_GRACE": "0s", "LAPSE_RETRY_MAX_ATTEMPTS": "2"}

func ids(prefix string, n int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprint(prefix, "-", i))
	}
	return all
}

// events fills an id into a body, once for each.
func events(body string, ids ...string) (bodies []string) {
	for _, id := range ids {
		bodies = append(bodies, fmt.Sprintf(body, id))
	}
	return bodies
}

const pay = `{"order_id":%q,"action":"pay"}`

func create(r *rig.Rig, timeout string, ids ...string) {
	r.T.Helper()
	rig.Call[json.RawMessage](r.Client, http.MethodPost, "/v1/imports",
		strings.Join(events(`{"order_id":%q,"flow":"purchase","timeout":"`+timeout+`"}`, ids...), "\n"))
}

func timeOutNow(r *rig.Rig, id string) {
	r.T.Helper()
	rig.Call[order.View](r.Client, http.MethodPut, "/v1/orders/"+id+"/deadline", `{"timeout":"1ms"}`)
}

// passTime returns once a timer that falls due now has fired, and so all earlier ones have had their chance.
func passTime(r *rig.Rig) {
	r.T.Helper()
	r.AwaitStatus(r.Create(`{"flow":"purchase","timeout":"1ms"}`).ID, "CANCELLED")
}

// wantPaid waits until none of the orders is open, and wants them all paid.
func wantPaid(r *rig.Rig, ids ...string) {
	r.T.Helper()
	rig.Eventually(r.T, "the orders to be settled", func() bool {
		return r.Count(`SELECT count(*) FROM orders WHERE id = ANY($1) AND status <> 'WAIT_PAY'`,
			pq.Array(ids)) == len(ids)
	})
	rig.Equal(r.T, "paid orders", r.Count(`SELECT count(*) FROM orders WHERE id = ANY($1) AND status = 'PAID'`,
		pq.Array(ids)), len(ids))
}

func awaitLetters(r *rig.Rig, n int, ids ...string) {
	r.T.Helper()
	rig.Eventually(r.T, fmt.Sprint(n, " dead letters"), func() bool {
		return r.Count(`SELECT count(*) FROM dead_letters WHERE state = 'open' AND order_id = ANY($1)`,
			pq.Array(ids)) == n
	})
}

// hold runs SQL in a transaction that stays open, as a forgotten psql does.
func hold(r *rig.Rig, statement string) (release func()) {
	r.T.Helper()
	tx, err := r.DB().BeginTx(r.T.Context(), nil)
	rig.Must(r.T, err)
	_, err = tx.ExecContext(r.T.Context(), statement)
	rig.Must(r.T, err)
	return func() { rig.Must(r.T, tx.Rollback()) }
}

// failWrites makes the database raise an error code at writes to orders.
func failWrites(r *rig.Rig, code string) (mend func()) {
	r.T.Helper()
	r.Exec(`CREATE SEQUENCE refusals; CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
			AS $$ BEGIN PERFORM nextval('refusals'); RAISE 'refused' USING ERRCODE = '` + code + `'; END $$;
		CREATE TRIGGER refuse BEFORE INSERT OR UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION refuse()`)
	mend = sync.OnceFunc(func() {
		_, err := r.DB().ExecContext(context.WithoutCancel(r.T.Context()),
			`DROP FUNCTION refuse CASCADE; DROP SEQUENCE refusals`)
		rig.Must(r.T, err)
	})
	r.T.Cleanup(mend)
	return mend
}
