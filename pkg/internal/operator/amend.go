package operator

import (
	"context"
	"encoding/json"

	"github.com/google/uuid"

	"github.com/lapse/lapse/pkg/internal/adapter/postgres"
	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// WithReason gives a preview of the same orders as a cancel's, with a reason added.
func (s *Service) WithReason(ctx context.Context, preview, reason string) (string, error) {
	if err := checkReason(reason); err != nil {
		return "", err
	}
	return amend(ctx, s, preview, actionCancel, func(r *api.CancelRequest) { r.Reason = reason })
}

// WithTimeout gives a preview of the same orders as a reopening's, with a timeout added.
func (s *Service) WithTimeout(ctx context.Context, preview string, timeout scalar.Duration) (string, error) {
	return amend(ctx, s, preview, actionReopen, func(r *api.ReopenRequest) { r.Timeout = timeout })
}

// amend changes a copy of a preview, since the original may be waiting for approval as it is.
// The same change gives a copy with the same id, so an amended preview too runs only once.
func amend[Request any](ctx context.Context, s *Service, id, action string, change func(*Request)) (string, error) {
	p, err := s.findPreview(ctx, id, action)
	if err != nil {
		return "", err
	}
	var r Request
	if err := json.Unmarshal(p.Request, &r); err != nil {
		return "", err
	}
	change(&r)
	copied := postgres.Preview{Action: action, Request: encode(r)}
	copied.ID = uuid.NewSHA1(uuid.Nil, append([]byte(id), copied.Request...)).String()
	return copied.ID, s.db.Previews.Copy(ctx, id, copied)
}
