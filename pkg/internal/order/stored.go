package order

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// storedInput is the stored form of an input that waits, and the text behind the
// fingerprints that orders and idempotency keys keep. A new field must be left out
// when it is zero, or the fingerprints already stored would stop matching.
type storedInput struct {
	Op        string `json:"op"`
	OrderID   string `json:"order_id"`
	RequestID string `json:"request_id"`
	Source    Source `json:"source"`

	Action     string          `json:"action,omitempty"`
	Flow       string          `json:"flow,omitempty"`
	Status     string          `json:"status,omitempty"`
	CustomerID string          `json:"customer_id,omitempty"`
	DriverID   string          `json:"driver_id,omitempty"`
	Exclusive  bool            `json:"exclusive,omitempty"`
	Details    Details         `json:"details,omitzero"`
	Timeout    scalar.Duration `json:"timeout,omitempty"`
	Deadline   time.Time       `json:"deadline,omitzero"`
	OccurredAt time.Time       `json:"occurred_at,omitzero"`
	By         CancelType      `json:"by,omitempty"`
	Reason     string          `json:"reason,omitempty"`
	IfVersion  int             `json:"if_version,omitempty"`
	Retime     bool            `json:"retime,omitempty"`
	Report     *ledger.Report  `json:"report,omitempty"`
	// Details leaves out what is empty, which an update must tell from what is not given.
	NoLabels bool `json:"no_labels,omitempty"`
	NoItems  bool `json:"no_items,omitempty"`

	ReceivedAt  time.Time `json:"received_at,omitzero"`
	TraceParent string    `json:"traceparent,omitempty"`
	Origin      *Origin   `json:"origin,omitempty"`
}

// flatten leaves Op empty for an operation that no caller sends, and that never waits.
func flatten(op Op) storedInput {
	switch op := op.(type) {
	case Create:
		return storedInput{
			Op:         "create",
			Flow:       op.Flow,
			CustomerID: op.CustomerID,
			DriverID:   op.DriverID,
			Details:    op.Details,
			Timeout:    op.Timeout,
			Deadline:   op.Deadline,
			OccurredAt: op.OccurredAt,
		}
	case Import:
		s := flatten(op.Create)
		s.Op = "import"
		s.Status = op.Status
		return s
	case Action:
		return storedInput{
			Op:         "action",
			Action:     op.Name,
			DriverID:   op.DriverID,
			Exclusive:  op.Exclusive,
			Details:    Details{Payment: op.Payment},
			Report:     op.Report,
			By:         op.By,
			Reason:     op.Reason,
			Timeout:    op.Timeout,
			Deadline:   op.Deadline,
			OccurredAt: op.OccurredAt,
		}
	case Update:
		return storedInput{
			Op:       "update",
			Retime:   op.Retime,
			NoLabels: op.Labels != nil && len(op.Labels) == 0,
			NoItems:  op.Items != nil && len(op.Items) == 0,
			Details: Details{
				Payment:  op.Payment,
				Labels:   op.Labels,
				Metadata: op.Metadata,
				Items:    op.Items,
				Amount:   op.Amount,
				Currency: op.Currency,
			},
		}
	case SetDeadline:
		return storedInput{Op: "deadline", Timeout: op.Timeout, Deadline: op.Deadline}
	case ApplyWaiting:
		return storedInput{Op: "settle"}
	}
	return storedInput{}
}

func (s *storedInput) operation() (Op, error) {
	timing := Timing{s.Timeout, s.Deadline}
	create := Create{
		Flow:       s.Flow,
		CustomerID: s.CustomerID,
		DriverID:   s.DriverID,
		Details:    s.Details,
		Timing:     timing,
		OccurredAt: s.OccurredAt,
	}
	switch s.Op {
	case "create":
		return create, nil
	case "import":
		return Import{create, s.Status}, nil
	case "action":
		if s.Source == FromProvider && s.Report == nil {
			s.Report = new(ledger.Report) // format 2 stores a notice's payment without its report
		}
		return Action{
			Name:       s.Action,
			DriverID:   s.DriverID,
			Exclusive:  s.Exclusive,
			Payment:    s.Details.Payment,
			Report:     s.Report,
			By:         s.By,
			Reason:     s.Reason,
			Timing:     timing,
			OccurredAt: s.OccurredAt,
		}, nil
	case "update":
		d := s.Details
		if s.NoLabels {
			d.Labels = map[string]string{}
		}
		if s.NoItems {
			d.Items = []Item{}
		}
		return Update{
			Payment:  d.Payment,
			Labels:   d.Labels,
			Metadata: d.Metadata,
			Items:    d.Items,
			Amount:   d.Amount,
			Currency: d.Currency,
			Retime:   s.Retime,
		}, nil
	case "deadline":
		return SetDeadline{timing}, nil
	case "settle":
		return ApplyWaiting{}, nil
	}
	return nil, fmt.Errorf("this release does not know the operation %q", s.Op)
}

// MarshalJSON writes the stored form.
func (in Input) MarshalJSON() ([]byte, error) {
	s := flatten(in.Op)
	if s.Op == "" {
		return nil, fmt.Errorf("%T has no stored form", in.Op)
	}
	s.OrderID = in.OrderID
	s.RequestID = in.RequestID
	s.Source = in.Source
	s.IfVersion = in.IfVersion
	s.ReceivedAt = in.ReceivedAt
	s.TraceParent = in.TraceParent
	s.Origin = in.Origin
	return json.Marshal(&s)
}

// UnmarshalJSON reads the stored form.
func (in *Input) UnmarshalJSON(text []byte) error {
	var s storedInput
	if err := json.Unmarshal(text, &s); err != nil {
		return err
	}
	op, err := s.operation()
	*in = Input{
		OrderID:     s.OrderID,
		RequestID:   s.RequestID,
		Source:      s.Source,
		Op:          op,
		IfVersion:   s.IfVersion,
		ReceivedAt:  s.ReceivedAt,
		TraceParent: s.TraceParent,
		Origin:      s.Origin,
	}
	return err
}

// Fingerprint is the same for two inputs that ask for the same thing.
func (in Input) Fingerprint() string {
	s := flatten(in.Op)
	s.OrderID = in.OrderID
	s.IfVersion = in.IfVersion
	return s.fingerprint()
}

func (s storedInput) fingerprint() string {
	s.Action = scalar.Fold(s.Action)
	s.Flow = scalar.Fold(s.Flow)
	s.Status = scalar.Fold(s.Status)
	s.Deadline = s.Deadline.UTC()
	s.OccurredAt = s.OccurredAt.UTC()
	s.Details.Metadata = canonical(s.Details.Metadata)
	s.NoLabels = false          // the fingerprints already stored go without it
	text, _ := json.Marshal(&s) // it holds nothing that JSON cannot carry
	return digest(text)
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return base64.RawURLEncoding.EncodeToString(sum[:9])
}

// canonical sorts the keys of free-form JSON and keeps its numbers as written.
func canonical(raw json.RawMessage) json.RawMessage {
	if len(raw) == 0 {
		return nil
	}
	var value any
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber()
	if dec.Decode(&value) != nil {
		return raw
	}
	sorted, _ := json.Marshal(value)
	return sorted
}
