package operating

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/order"
)

func TestAPersonActsOnWhatTheySaw(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.StartAPI()
	ride := func(r *rig.Rig, id string, actions ...string) {
		r.Create(`{"flow":"ride","id":"` + id + `"}`)
		for _, action := range append([]string{"accept"}, actions...) {
			r.Act(id, action, `{"driver_id":"d"}`)
		}
	}

	r.Step("a bulk cancel skips a ride that is boarded while it runs", func(t *testing.T, r *rig.Rig) {
		ride(r, "boarding", "driver-arrived")
		// The passenger's transaction has the row, and commits once the cancel waits for it.
		boarding, err := r.DB().BeginTx(t.Context(), nil)
		rig.Must(t, err)
		_, err = boarding.ExecContext(t.Context(),
			`UPDATE orders SET status = 'TRIP_STARTED', version = version + 1 WHERE id = 'boarding'`)
		rig.Must(t, err)
		replies := make(chan rig.Reply)
		go func() { replies <- r.Do(http.MethodPost, "/v1/admin/cancel", `{"status":"DRIVER_ARRIVED"}`) }()
		rig.Eventually(t, "the cancel to wait for the row", func() bool {
			return r.Count(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
				AND wait_event = 'transactionid'`) > 0
		})
		rig.Must(t, boarding.Commit())
		report := decode[api.Report](t, string((<-replies).Body))
		equal(t, "status", r.Order("boarding").Status, "TRIP_STARTED")
		equal(t, "failed, and of those changed", []int{report.Failed, report.Changed}, []int{1, 1})
	})
	r.Step("a confirmation covers its preview, once", func(t *testing.T, r *rig.Rig) {
		ride(r, "seen", "driver-arrived")
		ride(r, "moved-on", "driver-arrived")
		ride(r, "unseen")
		preview := post(r, "cancel", `{"status":"DRIVER_ARRIVED","reason":"storm","dry_run":true}`).Preview
		r.Act("unseen", "driver-arrived", "")
		r.Act("moved-on", "passenger-onboard", "")
		r.Refused(http.StatusUnprocessableEntity, order.Invalid, http.MethodPost, "/v1/admin/reopen",
			`{"preview":"`+preview+`"}`)
		for range 2 {
			expect(t, command[api.Report](r, 1, "cancel", "--preview", preview), counts{Done: 1, Failed: 1})
		}
		equal(t, "outcome", []string{
			r.Order("seen").CancelReason, r.Order("moved-on").Status, r.Order("unseen").Status,
		},
			[]string{"storm", "TRIP_STARTED", "DRIVER_ARRIVED"})
		r.Act("unseen", "passenger-onboard", "")
	})
	r.Step("a preview counts stock across its batches", func(t *testing.T, r *rig.Rig) {
		var lines []string
		for i := range engine.MaxBatch + 5 {
			lines = append(lines, fmt.Sprintf(`{"order_id":"p-%d","flow":"purchase","items":[{"sku":"scarce"}]}`, i))
		}
		rig.Call[json.RawMessage](r.Client, http.MethodPost, "/v1/imports", strings.Join(lines, "\n"))
		post(r, "cancel", `{"flow":"purchase"}`)
		setStock(r, "scarce", engine.MaxBatch)
		expect(t, post(r, "reopen", `{"flow":"purchase","dry_run":true}`), counts{Done: engine.MaxBatch, Failed: 5})
	})
	r.Step("an approval covers what its author saw, and asking twice makes one", func(t *testing.T, r *rig.Rig) {
		r.StartAPI(rig.Env{"LAPSE_APPROVALS_REQUIRED": "true"})
		ride(r, "one", "driver-arrived")
		ride(r, "later")
		ask := func() int64 {
			return command[api.Report](r, 0, "cancel", "--status", "DRIVER_ARRIVED", "--as", "first").Approval.ID
		}
		id := ask()
		equal(t, "the second request's approval", ask(), id)
		r.Act("later", "driver-arrived", "")
		expect(t, command[api.Report](r, 0, "approvals", "approve", fmt.Sprint(id), "--as", "second"), counts{Done: 1})
		equal(t, "statuses",
			[]string{r.Order("one").Status, r.Order("later").Status}, []string{"CANCELLED", "DRIVER_ARRIVED"})

		id = ask()
		r.Act("later", "passenger-onboard", "")
		a := command[api.Report](r, 1, "approvals", "approve", fmt.Sprint(id), "--as", "second").Approval
		if !strings.Contains(a.Failure, "TRIP_STARTED") {
			t.Errorf("the approval's failure is %q", a.Failure)
		}
	})
}
