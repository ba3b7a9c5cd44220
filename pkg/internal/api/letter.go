package api

import (
	"encoding/json"
	"time"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/wakeup"
)

// The kinds of dead letter.
const (
	KindUpstream = "upstream"
	KindTimer    = "timer"
	KindDelivery = "delivery"
)

// Reasons for a dead letter, beside the codes of refusals.
const (
	ReasonTimerFailed         = "timer_failed"
	ReasonEventFailed         = "event_failed"
	ReasonDeliveryFailed      = "delivery_failed"
	ReasonUnroutable          = "unroutable"
	ReasonUnknownSubscription = "unknown_subscription"
	ReasonBroker              = "broker_dead_lettered"
)

// The states of a dead letter.
const (
	LetterOpen      = "open"
	LetterReplayed  = "replayed"
	LetterDiscarded = "discarded"
)

// DeadLetter is a message that could not be handled, kept as it came.
type DeadLetter struct {
	ID           int64     `json:"id"`
	Kind         string    `json:"kind" enum:"upstream,timer,delivery"`
	Reason       string    `json:"reason"`
	Error        string    `json:"error"`
	Attempts     int       `json:"attempts"`
	OrderID      string    `json:"order_id,omitempty"`
	EventID      string    `json:"event_id,omitempty"`
	Subscription string    `json:"subscription,omitempty"`
	Seq          int       `json:"-"`
	Exchange     string    `json:"exchange,omitempty"`
	RoutingKey   string    `json:"routing_key,omitempty"`
	MessageID    string    `json:"message_id,omitempty"`
	Headers      []byte    `json:"-"`
	Body         []byte    `json:"-"`
	ReceivedAt   time.Time `json:"received_at" doc:"When the message was first received."`
	CreatedAt    time.Time `json:"created_at"`
	State        string    `json:"state" enum:"open,replayed,discarded"`
	HandledAt    time.Time `json:"handled_at,omitzero" required:"false" doc:"The last replay or discard."`
	HandledBy    string    `json:"handled_by,omitempty"`

	// Action is what an upstream letter asked for, folded, or "" if that is not known.
	// It decides whether the letter holds the order that it names.
	Action string `json:"-"`
	// MaybeStored marks a redelivered message, which may be here already.
	MaybeStored bool `json:"-"`
}

// UpstreamLetter makes the dead letter of an event that was refused or failed.
func UpstreamLetter(in order.Input, cause error, attempts int) DeadLetter {
	l := DeadLetter{
		Kind: KindUpstream, Reason: ReasonOf(cause), Error: cause.Error(), Attempts: attempts,
		OrderID: in.OrderID, EventID: in.RequestID, ReceivedAt: in.ReceivedAt, Action: in.ActionName(),
	}
	if o := in.Origin; o != nil {
		l.Exchange = o.Exchange
		l.RoutingKey = o.RoutingKey
		l.MessageID = o.MessageID
		l.Headers = o.Headers
		l.Body = o.Body
	}
	return l
}

// NoticeHeaders are the Headers of the letter of a provider's notice. Without the report, a replay
// would count the payment in full, even if it is shared or is another site's.
type NoticeHeaders struct {
	Report *ledger.Report `json:"lapse-provider-report"`
}

// GaveUpLetter makes the dead letter of a watched row or a payment that could not be closed. Its
// body is the same each time, so that an order has at most one such letter open.
func GaveUpLetter(o *order.Order, gaveUp order.GaveUp, now time.Time) DeadLetter {
	body, _ := json.Marshal(wakeup.New(o.ID, o.CreatedAt, now)) // a stored order's id and time always encode
	return DeadLetter{
		Kind:        KindTimer,
		Reason:      ReasonCloseFailed,
		Error:       gaveUp.Error,
		Attempts:    gaveUp.Tries,
		OrderID:     o.ID,
		Body:        body,
		ReceivedAt:  now,
		MaybeStored: true,
	}
}

// ReasonOf gives the reason code for an event's error.
func ReasonOf(cause error) string {
	if code := order.CodeOf(cause); code != order.Internal {
		return string(code)
	}
	return ReasonEventFailed
}

// Origin gives back the upstream message that a letter holds.
func (l *DeadLetter) Origin() *order.Origin {
	return &order.Origin{
		Exchange:   l.Exchange,
		RoutingKey: l.RoutingKey,
		MessageID:  l.MessageID,
		Headers:    l.Headers,
		Body:       l.Body,
	}
}

// LetterFilter selects dead letters. A zero field selects all.
type LetterFilter struct {
	IDs          []int64   `json:"ids,omitempty" maxItems:"10000"`
	Reason       string    `json:"reason,omitempty"`
	Kind         string    `json:"kind,omitempty" enum:"upstream,timer,delivery"`
	OrderID      string    `json:"order_id,omitempty"`
	Subscription string    `json:"subscription,omitempty"`
	Since        time.Time `json:"since,omitzero" required:"false"`
	Until        time.Time `json:"until,omitzero" required:"false"`
	State        string    `json:"-"`
}

// LetterGroup counts the letters that share a reason.
type LetterGroup struct {
	Reason string    `json:"reason"`
	Count  int       `json:"count"`
	Oldest time.Time `json:"oldest"`
	Newest time.Time `json:"newest"`
}

// LetterPile counts the open dead letters that share a reason and, if they are
// deliveries, a subscription.
type LetterPile struct {
	Reason, Subscription string
	Count                int
	Oldest, Newest       time.Time
}

// Letters selects open dead letters.
type Letters struct {
	LetterFilter
	All     bool    `json:"all,omitempty" doc:"Needed when there is no filter."`
	DryRun  bool    `json:"dry_run,omitempty"`
	Preview string  `json:"preview,omitempty" doc:"From a dry run's report: act once on just what that saw, in place of the other fields."`
	Rate    float64 `json:"rate,omitempty" doc:"Letters a second. No limit by default."`
}

// Letter is a dead letter with its message.
type Letter struct {
	DeadLetter
	HeadersJSON json.RawMessage `json:"headers,omitempty"`
	Text        string          `json:"body" doc:"Bytes that are not UTF-8 show as U+FFFD."`
	Bytes       []byte          `json:"body_base64,omitempty" doc:"The exact bytes, when they are not UTF-8."`
}

// LetterOptions go with the replay or discard of one letter.
type LetterOptions struct {
	DryRun bool `json:"dry_run,omitempty"`
}
