package operating

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/web/httpapi"
)

func TestApprovals(t *testing.T) {
	t.Parallel()
	const (
		dayKey     = "day-shift-key-0123456789"
		nightKey   = "night-shift-key-0123456789"
		viewerKey  = "viewer-key-0123456789"
		serviceKey = "service-key-0123456789"
	)
	r := rig.New(t)
	// Only the API has the setting: the commands learn it from the database.
	r.StartAPI(rig.Env{"LAPSE_APPROVALS_REQUIRED": "true", "LAPSE_AUTH_KEYS": fmt.Sprintf(`[
		{"name":"day-shift","role":"operator","key":%q}, {"name":"night-shift","role":"operator","key":%q},
		{"name":"wallboard","role":"viewer","key":%q}, {"name":"shop","role":"service","key":%q}]`,
		dayKey, nightKey, viewerKey, serviceKey)})
	r.Key = dayKey
	decide := func(a *api.Approval, verb string) string {
		return fmt.Sprintf("/v1/admin/approvals/%d/%s", a.ID, verb)
	}
	stored := func(r *rig.Rig, path, body string) *api.Approval {
		r.T.Helper()
		reply := r.Do(http.MethodPost, "/v1/admin/"+path, body)
		if reply.Status != http.StatusAccepted {
			r.T.Fatalf("%s: %d %s", path, reply.Status, reply.Body)
		}
		return decode[api.Report](r.T, string(reply.Body)).Approval
	}

	r.Step("a bulk cancel waits for approval, then runs once on what was there", func(t *testing.T, r *rig.Rig) {
		r.Create(`{"id":"before","flow":"purchase"}`)
		expect(t, post(r, "cancel", `{"flow":"purchase","dry_run":true}`), counts{Done: 1})
		a := stored(r, "cancel", `{"flow":"purchase"}`)
		equal(t, "matched", a.Matched, 1)
		r.Create(`{"id":"after","flow":"purchase"}`)
		r.Refused(409, order.Conflict, http.MethodPost, decide(a, "approve"), "")
		refused(r, "another operator must approve", "approvals", "approve", fmt.Sprint(a.ID), "--as", "Day-Shift")
		equal(t, "status while it waits", r.Order("before").Status, "WAIT_PAY")

		r.Key = nightKey
		statuses := make([]int, 4)
		var rivals sync.WaitGroup
		for i := range statuses {
			rivals.Go(func() { statuses[i] = r.Do(http.MethodPost, decide(a, "approve"), "").Status })
		}
		rivals.Wait()
		slices.Sort(statuses)
		equal(t, "answers", statuses, []int{200, 409, 409, 409})
		equal(t, "statuses",
			[]string{r.Order("before").Status, r.Order("after").Status}, []string{"CANCELLED", "WAIT_PAY"})
		expect(t, decode[api.Report](t, string(list[api.Approval](r, "approvals?state=approved")[0].Result)),
			counts{Done: 1})
		equal(t, "the author's entries", actionsOf(r, "day-shift"), []string{"request-approval"})
		equal(t, "the approver's entries", actionsOf(r, "night-shift"), []string{"approve", "cancel", "cancel-result"})
	})

	r.Step("the command line obeys the API's setting", func(t *testing.T, r *rig.Rig) {
		r.Create(`{"id":"mistake","flow":"purchase"}`)
		r.Act("mistake", "cancel", "")
		a := command[api.Report](r, 0, "reopen", "mistake", "--timeout", "never", "--as", "first").Approval
		equal(t, "status while it waits", r.Order("mistake").Status, "CANCELLED")
		equal(t, "pending", command[api.Page[api.Approval]](r, 0, "approvals", "list").Items[0].ID, a.ID)
		expect(t, command[api.Report](r, 0, "approvals", "approve", fmt.Sprint(a.ID), "--as", "second"),
			counts{Done: 1})
		o := r.Order("mistake")
		equal(t, "order", fmt.Sprint(o.Status, " ", o.Deadline), "WAIT_PAY <nil>")
	})

	r.Step("a rejected discard never runs, and an approved one does", func(t *testing.T, r *rig.Rig) {
		r.Exec(`INSERT INTO dead_letters (kind, reason, error, attempts, order_id, event_id, subscription, seq,
			exchange, routing_key, message_id, headers, body, digest, received_at)
				VALUES ('upstream', 'malformed', '', 1, '', '', '',
				0, '', '', '', '', '', '', now())`)
		id := awaitLetters(r, "reason=malformed", 1)[0].ID
		dropped := stored(r, "dead-letters/discard", `{"all":true}`)
		wanted := stored(r, fmt.Sprintf("dead-letters/%d/discard", id), "")
		equal(t, "state",
			command[api.Approval](r, 0, "approvals", "reject", fmt.Sprint(dropped.ID), "--as", "day-shift").State,
			"rejected")
		r.Key = nightKey
		r.Refused(409, order.Conflict, http.MethodPost, decide(dropped, "approve"), "")
		equal(t, "letter", letter(r, id).State, api.LetterOpen)
		expect(t, rig.Call[api.Report](r.Client, http.MethodPost, decide(wanted, "approve"), ""), counts{Done: 1})
		equal(t, "letter", letter(r, id).State, api.LetterDiscarded)
	})

	r.Step("viewers read and only operators write", func(t *testing.T, r *rig.Rig) {
		for _, r.Key = range []string{viewerKey, serviceKey} {
			for _, path := range []string{
				"dead-letters", "dead-letters/groups", "refunds", "pause", "approvals", "audit",
			} {
				equal(t, path, r.Do(http.MethodGet, "/v1/admin/"+path, "").Status, http.StatusOK)
			}
			for _, path := range []string{
				"dead-letters/replay", "dead-letters/discard", "dead-letters/1/replay",
				"dead-letters/1/discard", "refunds/1/resolve", "pause", "resume", "retime", "reopen",
				"cancel", "resend", "approvals/1/approve", "approvals/1/reject",
			} {
				r.Refused(403, httpapi.Forbidden, http.MethodPost, "/v1/admin/"+path, "{}")
			}
		}
	})
}
