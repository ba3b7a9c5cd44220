package doubts

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

func TestTimesThatCannotBeMeantAreRefused(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Env{"LAPSE_TIME_ZONE": "Asia/Shanghai"})
	r.Step("the last moment of the calendar", func(t *testing.T, r *rig.Rig) {
		problem := r.Refused(http.StatusUnprocessableEntity, order.Invalid, http.MethodPost, "/v1/orders",
			`{"flow":"purchase","occurred_at":"9999-12-31T23:59:59Z"}`)
		rig.Equal(t, "field", problem.Field, "occurred_at")
	})
	r.Step("an order that was stored so breaks no list", func(t *testing.T, r *rig.Rig) {
		create(r, "1h", "far")
		r.Exec(`UPDATE orders SET deadline = '10000-01-01 00:29:59Z', wake_at = '10000-01-01 00:29:59Z'
			WHERE id = 'far'`)
		page := rig.Call[api.Page[order.View]](r.Client, http.MethodGet, "/v1/orders?limit=1", "")
		rig.Equal(t, "the year of its deadline", page.Items[0].Deadline.Year(), 9999)
	})
	r.Step("a date with no separators is that date", func(t *testing.T, r *rig.Rig) {
		o := r.Create(`{"flow":"purchase","occurred_at":"20261225162600"}`)
		rig.Equal(t, "occurred_at", o.OccurredAt.Format(time.RFC3339), "2026-12-25T08:26:00Z")
	})
}

func TestTermsThatCanHaveNoEffectAreNamed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.StartAPI()
	reply := rig.Call[struct{ Warnings []json.RawMessage }](r.Client, http.MethodPut, "/v1/policies/p",
		`{"flow":"purchase","cancel_fee":300}`)
	if len(reply.Warnings) != 1 || !strings.Contains(string(reply.Warnings[0]), "cancel_fee") {
		t.Errorf("a policy's warnings are %s", reply.Warnings)
	}

	flows := t.TempDir()
	rig.Must(t, os.WriteFile(filepath.Join(flows, "table.yaml"), []byte(`name: table
initial: BOOKED
actions: [{name: seat, from: [BOOKED], to: SEATED}]
timeouts: [{status: BOOKED, after: 1h, to: CANCELLED, cancel_fee: 500}]
`), 0o600))
	if said := r.StartAPI(rig.Env{"LAPSE_FLOWS_DIR": flows}).Output(); !strings.Contains(said, "cancel_fee") {
		t.Errorf("no warning of a flow's fee in: %s", said)
	}
}

func TestLargeUploadsAtOnceGetAReadableRefusal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.StartAPI()
	create(r, "1h", "o")
	body := fmt.Sprintf(pay, "o") + strings.Repeat(" ", 15<<20)
	release := hold(r, `LOCK TABLE control`)
	replies := make(chan rig.Reply, 8)
	for range cap(replies) {
		go func() { replies <- r.Do(http.MethodPost, "/v1/events", body) }()
	}
	began := time.Now()
	for range cap(replies) - 2 {
		reply := <-replies
		if reply.Status != http.StatusServiceUnavailable || reply.Header.Get("Retry-After") == "" ||
			!strings.Contains(reply.Problem().Detail, "overloaded") {
			t.Fatalf("after %s: %d %s", time.Since(began), reply.Status, reply.Body)
		}
	}
	release()
	rig.Equal(t, "the two that were let in", []int{(<-replies).Status, (<-replies).Status}, []int{200, 200})
}
