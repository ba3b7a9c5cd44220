package order

import (
	"cmp"
	"reflect"
	"slices"
)

// notice is the payment that the action carries, with gaps filled from the order's own.
func (s *step) notice(a *Transition) Received {
	given, own := cmp.Or(s.action.Payment, &Payment{}), cmp.Or(s.o.Details.Payment, &Payment{})
	n := Received{At: s.when(s.action.OccurredAt), Deposit: a.Effect != EffectPay}
	n.Provider, n.Amount, n.Currency = given.Provider, given.Amount, given.Currency
	n.addNames(given.Names())
	switch {
	case n.Is(*own):
		n.addNames(own.Names())
	case !n.named() && own.named() && sameProvider(n.Provider, own.Provider) && s.o.coveredBy(n):
		n.addNames(own.Names())
		n.NameAssumed = true
	}
	if n.Provider == "" && own.Provider != "" {
		n.Provider, n.ProviderAssumed = own.Provider, true
	}
	return n
}

// stated leaves out what was assumed.
func (r *Received) stated() Payment {
	p := r.Payment
	if r.NameAssumed {
		p.Reference, p.Aliases = "", nil
	}
	if r.ProviderAssumed {
		p.Provider = ""
	}
	return p
}

// sharesName also goes by a name that was assumed.
func (r *Received) sharesName(other *Received) bool {
	a, b := r.Payment, other.Payment
	a.Provider, b.Provider = r.stated().Provider, other.stated().Provider
	return a.Is(b)
}

// mayBe reports whether two notices, of which one gives no name, can be of one
// payment. Only their amounts can say otherwise, and then with their providers.
func (r *Received) mayBe(other *Received) bool {
	a, b := r.stated(), other.stated()
	switch {
	case a.named() && b.named(), r.Deposit != other.Deposit:
		return false
	case a.Amount == nil || b.Amount == nil:
		return true
	}
	return *a.Amount == *b.Amount && sameCurrency(a.Currency, b.Currency) && sameProvider(a.Provider, b.Provider)
}

// learn adds what another notice says of the same payment.
func (r *Received) learn(n *Received) {
	stated := n.stated()
	if stated.named() {
		if r.NameAssumed && !r.sharesName(n) {
			r.Reference, r.Aliases = "", nil
		}
		r.NameAssumed = false
		r.addNames(stated.Names())
	}
	if stated.Provider != "" && r.stated().Provider == "" && (stated.named() || !r.stated().named()) {
		r.Provider, r.ProviderAssumed = stated.Provider, false
	}
	if r.Amount == nil && (stated.named() || !r.stated().named()) {
		r.Amount, r.Currency = n.Amount, cmp.Or(r.Currency, n.Currency)
	}
	r.Deposit = r.Deposit && n.Deposit
}

// find gives the place of the payment that a notice repeats, or -1.
func (s *step) find(n *Received) int {
	o, all := s.o, s.o.received()
	// A pay that says nothing at all pays what is left. It repeats no part payment.
	bare := !n.Deposit && !n.stated().named() && n.Amount == nil && !o.State.Pay.Paid
	possible := func(r Received) bool {
		return !bare || o.cancelled() && r.Refund == RefundLate || o.coveredBy(r.kept())
	}
	if i := slices.IndexFunc(all, func(r Received) bool { return possible(r) && r.sharesName(n) }); i >= 0 {
		return i
	}
	return slices.IndexFunc(all, func(r Received) bool {
		// Once money has gone back, only its name ties a notice to it.
		gone := r.Refund != "" && !o.cancelled() && !o.State.Pay.Paid && !s.refundDue(&r)
		return possible(r) && !gone && r.mayBe(n)
	})
}

// kept is the payment as it would be without its refund.
func (r Received) kept() Received {
	r.Refund = ""
	return r
}

// edit gives the order's payments, to be changed. Views made earlier keep theirs.
func (s *step) edit() []Received {
	s.o.State.Pay.Received, s.c.Dirty = slices.Clone(s.o.received()), true
	return s.o.State.Pay.Received
}

func (s *step) add(n Received) (place int) {
	if n.NameAssumed && slices.ContainsFunc(s.o.received(), func(r Received) bool { return r.sharesName(&n) }) {
		n.Reference, n.Aliases, n.NameAssumed = "", nil, false
	}
	s.o.State.Pay.Received = append(s.edit(), n)
	return len(s.o.State.Pay.Received) - 1
}

// repeat takes in a further notice of a known payment, and gives that payment's
// place afterwards: a notice with two names can show that two payments are one.
func (s *step) repeat(a *Transition, i int, n *Received) int {
	s.revise(a, i, n)
	for {
		all := s.o.received()
		twin := -1
		for j := range all {
			if j != i && all[j].stated().Is(all[i].stated()) && (all[j].Refund == "" && all[i].Refund == "" || s.refundDue(&all[j]) || s.refundDue(&all[i])) {
				twin = j
			}
		}
		if twin < 0 {
			return i
		}
		// The one to drop is that whose refund can still be withdrawn.
		if all[twin].Refund != "" && !s.refundDue(&all[twin]) || all[twin].Refund == "" && all[i].Refund != "" {
			i, twin = twin, i
		}
		dropped, refund := all[twin], s.refundOf(&all[twin])
		s.o.State.Pay.Received = slices.Delete(s.edit(), twin, twin+1)
		if twin < i {
			i--
		}
		if refund != nil {
			s.withdraw(a.Name, refund)
		}
		s.revise(a, i, &dropped)
	}
}

// revise adds what a notice says to a payment, and to its refund.
func (s *step) revise(a *Transition, i int, n *Received) {
	was := s.o.received()[i]
	now := was
	if now.learn(n); reflect.DeepEqual(now, was) {
		return
	}
	refund := s.refundOf(&was)
	s.edit()[i] = now
	s.syncRelease()
	if refund != nil && !reflect.DeepEqual(now.Payment, was.Payment) {
		refund.describe(s.o, &now)
		s.note(a.Name, Entry{Revised: refund})
	}
}

// syncRelease keeps up the fields that the first release reads.
func (s *step) syncRelease() {
	state := &s.o.State.Pay
	state.Reference, state.Refunded = "", nil
	for _, r := range state.Received {
		if r.Refund != "" {
			state.Refunded = append(state.Refunded, r.Reference)
		} else if state.Paid {
			state.Reference = cmp.Or(r.Reference, state.Reference)
		}
	}
}
