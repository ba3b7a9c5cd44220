package loop

import "sync"

// Pool runs a bounded number of calls at once, for a job that leases only as
// much work as it can start.
type Pool struct {
	slots chan struct{}
	done  sync.WaitGroup
	// Wake is notified each time a call ends.
	Wake Notifier
}

// NewPool makes a pool.
func NewPool(size int) *Pool { return &Pool{slots: make(chan struct{}, size), Wake: NewNotifier()} }

// Free is how many calls can start now.
func (p *Pool) Free() int { return cap(p.slots) - len(p.slots) }

// Go starts a call, waiting for a slot if there is none.
func (p *Pool) Go(call func()) {
	p.slots <- struct{}{}
	p.done.Go(func() {
		defer p.Wake.Notify()
		defer func() { <-p.slots }()
		call()
	})
}

// Wait returns when every call has ended.
func (p *Pool) Wait() { p.done.Wait() }
