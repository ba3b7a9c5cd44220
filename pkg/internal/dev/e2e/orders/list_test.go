package orders

import (
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

func TestListFiltersAndPages(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.StartAPI()
	same(t, "an empty list", string(r.Do(get, "/v1/orders", "").Body), `{"items":[],"next_cursor":null}`+"\n")

	// The orders of one batch share their created_at, so only the id tells them apart.
	wantStatus(t, r.Do(post, "/v1/imports", `
		{"id":"a","flow":"purchase","customer_id":"c-1"}
		{"id":"b","flow":"purchase","customer_id":"c-2","status":"PAID"}
		{"id":"c","flow":"purchase","customer_id":"c-1","deadline":"2020-01-01T00:00:00Z"}
		{"id":"d","flow":"ride","customer_id":"c-1","status":"ACCEPTED","driver_id":"d-1"}
		{"id":"e","flow":"purchase"}
		{"id":"f","flow":"ride","status":"DRIVER_ARRIVED","driver_id":"d-2","deadline":"2020-01-01T00:00:00Z"}`), 200)
	r.Act(r.Create(`{"id":"2","flow":"purchase"}`).ID, "cancel", "")
	r.Act(r.Create(`{"id":"1","flow":"ride"}`).ID, "cancel", "")

	for query, want := range map[string]string{
		"":                                    "1 2 f e d c b a",
		"flow=&status=&customer_id=&overdue=": "1 2 f e d c b a",
		"flow=RIDE":                           "1 f d",
		"status=wait-pay":                     "e c a",
		"status=CANCELLED":                    "1 2",
		"flow=purchase&status=CANCELLED":      "2",
		"customer_id=c-1":                     "d c a",
		"customer_id=c-1&flow=purchase":       "c a",
		"driver_id=d-1":                       "d",
		"overdue=true":                        "f c",
		"overdue=true&flow=ride":              "f",
		"overdue=false":                       "1 2 e d b a",
		"overdue=false&customer_id=c-1":       "d a",
		"status=SHIPPED":                      "",
		"phase=Running":                       "f e c a",
		"phase=held":                          "",
	} {
		for _, limit := range []string{"1", "2", "50"} {
			var ids []string
			for cursor := new(string); cursor != nil && len(ids) < 20; {
				page := rig.Call[api.Page[order.View]](r.Client, get,
					"/v1/orders?limit="+limit+"&cursor="+*cursor+"&"+query, "")
				if limit == "1" && len(page.Items) > 1 || *cursor != "" && len(page.Items) == 0 {
					t.Fatalf("%s, limit %s: a page of %d", query, limit, len(page.Items))
				}
				for _, o := range page.Items {
					ids = append(ids, o.ID)
				}
				cursor = page.NextCursor
			}
			same(t, query+", limit "+limit, strings.Join(ids, " "), want)
		}
	}
}
