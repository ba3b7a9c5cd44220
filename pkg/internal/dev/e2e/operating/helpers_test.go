package operating

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
)

// timersOnly leaves timeouts to the broker's messages, and makes retries quick.
var timersOnly = rig.Env{
	"LAPSE_SCAN_ENABLED":       "false",
	"LAPSE_SCAN_GRACE":         "0s",
	"LAPSE_RETRY_MAX_ATTEMPTS": "2",
	"LAPSE_RETRY_BACKOFF":      "10ms",
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("not one JSON document: %v\n%s", err, text)
	}
	return value
}

// command runs an operator's command with no broker, and reads its JSON.
func command[T any](r *rig.Rig, wantStatus int, args ...string) T {
	r.T.Helper()
	p, status := r.Run(rig.NoBroker, append(args, "--json")...)
	if status != wantStatus {
		r.T.Fatalf("%v exited with %d, want %d:\n%s", args, status, wantStatus, p.Output())
	}
	return decode[T](r.T, p.Stdout())
}

func refused(r *rig.Rig, wantText string, args ...string) {
	r.T.Helper()
	if p, status := r.Run(rig.NoBroker, args...); status != 1 || !strings.Contains(p.Output(), wantText) {
		r.T.Errorf("%v exited with %d, want 1 and %q in:\n%s", args, status, wantText, p.Output())
	}
}

func post(r *rig.Rig, path, body string) api.Report {
	r.T.Helper()
	return rig.Call[api.Report](r.Client, http.MethodPost, "/v1/admin/"+path, body)
}

func list[Item any](r *rig.Rig, path string) []Item {
	r.T.Helper()
	return rig.Call[api.Page[Item]](r.Client, http.MethodGet, "/v1/admin/"+path, "").Items
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

type counts struct{ Done, Unchanged, Failed int }

func expect(t *testing.T, r api.Report, want counts) {
	t.Helper()
	if got := (counts{r.Done, r.Unchanged, r.Failed}); got != want || r.Matched != r.Done+r.Unchanged+r.Failed {
		t.Fatalf("got the report %+v, want %+v", r, want)
	}
}

func awaitLetters(r *rig.Rig, query string, n int) (letters []api.DeadLetter) {
	r.T.Helper()
	rig.Eventually(r.T, fmt.Sprintf("%d dead letters with %s", n, query), func() bool {
		letters = list[api.DeadLetter](r, "dead-letters?limit=1000&"+query)
		return len(letters) == n
	})
	return letters
}

func letter(r *rig.Rig, id int64) api.Letter {
	r.T.Helper()
	return rig.Call[api.Letter](r.Client, http.MethodGet, fmt.Sprint("/v1/admin/dead-letters/", id), "")
}

func put(r *rig.Rig, path, body string) {
	r.T.Helper()
	rig.Call[json.RawMessage](r.Client, http.MethodPut, path, body)
}

func setStock(r *rig.Rig, sku string, onHand int) {
	r.T.Helper()
	put(r, "/v1/stock/"+sku, fmt.Sprintf(`{"on_hand":%d}`, onHand))
}

func available(r *rig.Rig, sku string) int {
	r.T.Helper()
	return rig.Call[struct{ Available int }](r.Client, http.MethodGet, "/v1/stock/"+sku, "").Available
}

func ago(d time.Duration) string { return time.Now().Add(-d).UTC().Format(time.RFC3339) }

// overdue is the fields of an order whose deadline has long passed.
func overdue() string { return fmt.Sprintf(`"timeout":"1m","occurred_at":%q`, ago(time.Hour)) }

func lastChange(r *rig.Rig, id string) api.Change {
	r.T.Helper()
	history := r.History(id)
	return history[len(history)-1]
}

// actionsOf gives what the audit log has under a name, oldest first.
func actionsOf(r *rig.Rig, actor string) (actions []string) {
	r.T.Helper()
	for _, e := range slices.Backward(list[api.AuditEntry](r, "audit?limit=1000")) {
		if e.Actor == actor {
			actions = append(actions, e.Action)
		}
	}
	return actions
}

// failWrites makes the database raise an error code at some writes to orders,
// until the function that it returns is called.
func failWrites(r *rig.Rig, operation, condition, code string) (mend func()) {
	r.T.Helper()
	r.Exec(fmt.Sprintf(`CREATE OR REPLACE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
			AS $$ BEGIN RAISE 'refused by a trigger' USING ERRCODE = TG_ARGV[0]; END $$;
		CREATE TRIGGER refuse BEFORE %s ON orders FOR EACH ROW WHEN (%s) EXECUTE FUNCTION refuse('%s')`,
		operation, condition, code))
	return func() { r.Exec(`DROP TRIGGER refuse ON orders`) }
}
