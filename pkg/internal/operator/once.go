package operator

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/lapse/lapse/pkg/internal/loop"
)

// ErrStillRunning says that a request was sent before, and has not ended yet.
var ErrStillRunning = errors.New("the request was sent already, and has not ended")

// Once runs act for the first request with a key, on whichever instance it comes.
// A repeat waits for the first one's result, and gives that. A request that
// failed can be sent again. lost is called if the outcome could not be recorded.
func Once[Result any](
	ctx context.Context, s *Service, key string, act func() (Result, error), lost func(error),
) (result Result, err error) {
	first, stored, err := s.claim(ctx, key)
	if err != nil {
		return result, err
	}
	if !first {
		err = json.Unmarshal(stored, &result)
		return result, err
	}
	result, err = act()
	if err != nil {
		if err := s.db.Submissions.Forget(ctx, key); err != nil {
			lost(err)
		}
		return result, err
	}
	stored, err = json.Marshal(result)
	if err == nil {
		err = s.db.Submissions.Finish(ctx, key, stored)
	}
	if err != nil {
		lost(err)
	}
	return result, nil
}

// claim takes a key, or else waits for the result of whoever has taken it.
func (s *Service) claim(ctx context.Context, key string) (first bool, stored json.RawMessage, err error) {
	giveUp := time.Now().Add(20 * time.Second)
	for {
		first, stored, err = s.db.Submissions.Claim(ctx, key)
		if err != nil || first || stored != nil {
			return first, stored, err
		}
		if time.Now().After(giveUp) || !loop.Sleep(ctx, 50*time.Millisecond, nil) {
			return false, nil, ErrStillRunning
		}
	}
}
