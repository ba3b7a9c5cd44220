package loop

import (
	"context"
	"sync"
	"time"
)

// Priority lets urgent work ask the rest of the process to hold back for a while.
// The zero value is ready to use.
type Priority struct {
	mu          sync.Mutex
	began, seen time.Time
}

const (
	// claimGap is the quiet that ends a claim.
	claimGap = 150 * time.Millisecond
	// maxClaim is the longest that anything holds back for one.
	maxClaim = 30 * time.Second
	// maxYield is the longest single wait, so that the rest slows but never stops.
	maxYield = time.Second
)

// Claim says that urgent work has a backlog right now.
func (p *Priority) Claim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.seen) > claimGap {
		p.began = time.Now()
	}
	p.seen = time.Now()
}

func (p *Priority) on() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Since(p.seen) < claimGap && time.Since(p.began) < maxClaim
}

// Yield waits a little if urgent work has a backlog.
func (p *Priority) Yield(ctx context.Context) {
	for start := time.Now(); p.on() && time.Since(start) < maxYield; {
		if !Sleep(ctx, claimGap/3, nil) {
			return
		}
	}
}
