package client

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// UpstreamEvent tells Lapse what happened to an order elsewhere. Its JSON is also the
// body to publish to the exchange lapse.upstream. The fields from Flow on are those of
// [NewOrder], for the action "create", and of [Action] for the others.
type UpstreamEvent struct {
	EventID string `json:"event_id,omitzero"` // the same on a repeat
	OrderID string `json:"order_id"`
	Action  string `json:"action"`

	TraceParent string `json:"traceparent,omitzero"` // W3C; it goes out on the order's events

	Flow       string            `json:"flow,omitzero"`
	CustomerID string            `json:"customer_id,omitzero"`
	Amount     int64             `json:"amount,omitzero"`
	Currency   string            `json:"currency,omitzero"`
	Items      []Item            `json:"items,omitzero"`
	Holds      []Hold            `json:"holds,omitzero"`
	Labels     map[string]string `json:"labels,omitzero"`
	Metadata   json.RawMessage   `json:"metadata,omitzero"`
	Payment    Payment           `json:"payment,omitzero"`
	DriverID   string            `json:"driver_id,omitzero"`
	Exclusive  bool              `json:"exclusive,omitzero"`
	By         CancelType        `json:"by,omitzero"`
	Reason     string            `json:"reason,omitzero"`
	Timeout    Duration          `json:"timeout,omitzero"`
	Deadline   time.Time         `json:"deadline,omitzero"`
	OccurredAt time.Time         `json:"occurred_at,omitzero"`
	// AmountDecimal, such as "25.90", stands in for Amount. It needs Currency.
	AmountDecimal string `json:"amount_decimal,omitempty"`
	Retime        bool   `json:"retime,omitempty"`
	// IfVersion makes it a conflict unless the order has this version.
	IfVersion int `json:"if_version,omitempty"`
}

// ImportedOrder is an open order from another system. Its ID is required, and is what
// makes a repeat safe; its IdempotencyKey is not used.
type ImportedOrder struct {
	NewOrder
	Status    string    `json:"status,omitzero"` // by default, the flow's first
	DriverID  string    `json:"driver_id,omitzero"`
	ArrivedAt time.Time `json:"arrived_at,omitzero"` // of a waiting driver; in place of OccurredAt
	CreatedAt time.Time `json:"created_at,omitzero"` // what the timeout counts from, failing those two
}

// ImportOptions are the settings of [Client.Import].
type ImportOptions struct {
	DryRun bool // answer, but store nothing
}

// Outcome is what became of a member of a batch.
type Outcome string

// The outcomes. After a retry, what an earlier try applied is a Duplicate.
const (
	Applied   Outcome = "applied"
	Duplicate Outcome = "duplicate"
	Parked    Outcome = "parked" // it came before its turn, and waits for it
	Rejected  Outcome = "rejected"
)

// Result answers one member of a batch.
type Result struct {
	EventID string  `json:"event_id"`
	OrderID string  `json:"order_id"`
	Outcome Outcome `json:"outcome"`
	Code    string  `json:"code,omitzero"`
	Detail  string  `json:"detail,omitzero"`
}

// Err is an [*Error] if the member was rejected, and otherwise nil.
func (r Result) Err() error {
	if r.Outcome != Rejected {
		return nil
	}
	return &Error{Code: r.Code, Detail: r.Detail}
}

// SendEvents applies up to 10,000 events, and answers each in its place. One that is
// rejected does not fail the call. An empty EventID is generated for this call.
func (c *Client) SendEvents(ctx context.Context, events []UpstreamEvent) ([]Result, error) {
	events = slices.Clone(events)
	for i := range events {
		if events[i].EventID == "" {
			events[i].EventID = rand.Text()
		}
	}
	return batch(ctx, c, "events", nil, events)
}

// Import brings over up to 10,000 open orders, and answers each in its place. It
// causes no events, and is never refused for stock.
func (c *Client) Import(ctx context.Context, orders []ImportedOrder, opts ImportOptions) ([]Result, error) {
	return batch(ctx, c, "imports", url.Values{"dry_run": {strconv.FormatBool(opts.DryRun)}}, orders)
}

func batch[Member any](
	ctx context.Context, c *Client, path string, query url.Values, members []Member,
) ([]Result, error) {
	if len(members) == 0 {
		return nil, nil
	}
	results, err := call[list[Result]](ctx, c, request{
		method: http.MethodPost,
		path:   []string{path},
		query:  query,
		body:   members,
	})
	return results.Items, err
}
