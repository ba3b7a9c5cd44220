package console

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/installation"
	"github.com/lapse/lapse/pkg/internal/order/expiry"
)

func noConsumerRunning(s api.Stats) bool {
	return installation.Part{SeenAt: s.ConsumerSeenAt}.Unattended(s.Now)
}

// alarms lists what keeps work from being done at all.
func (c *Console) alarms(s api.Stats) (fs facts) {
	if noConsumerRunning(s) {
		return facts{
			{Tone: bad, Text: "No lapse-consumer is running. Until one is, no order times out and no event is sent."},
		}
	}
	for _, p := range s.Parts {
		if p.NeverFound {
			text := "The provider " + p.Name + " has never known a payment that Lapse asked about, " +
				"and expires_by_deadline makes that count as unpaid. " +
				"Check that it is the right account, and that orders name their payments as it does."
			fs = append(fs, fact{Tone: warn, Text: text})
		}
		if p.Unattended(s.Now) {
			text := "No running lapse-consumer has the settings for " + c.partName(p.PartID) +
				", so its work has waited for " + roughDuration(s.Now.Sub(p.SeenAt)) +
				". Start one that has them or, if it is no longer wanted, run: lapse-consumer retire " + p.String()
			fs = append(fs, fact{Tone: bad, Text: text})
		}
	}
	return fs
}

func (c *Console) partName(id installation.PartID) string {
	for _, broker := range c.Brokers {
		if broker.Kind == string(id.Kind) {
			return broker.Title
		}
	}
	if id.Kind == installation.PartPaymentCheck {
		return "the payment check"
	}
	return "the " + id.String()
}

func consumerHealth(s api.Stats) fact {
	f := fact{Label: "Timeout service", Text: "Running", Tone: good}
	if s.ConsumerSeenAt.Unix() <= 0 {
		f.Text = "Has never run"
		f.Tone = bad
	} else if noConsumerRunning(s) {
		f.Text = "Last heard from " + ago(s.Now, s.ConsumerSeenAt)
		f.Tone = bad
	}
	return f
}

// wakeUpHealth describes what tells consumers that a timer is due, as this process sees it.
func (c *Console) wakeUpHealth(s api.Stats) fact {
	if len(c.Links) == 0 {
		if slices.ContainsFunc(s.Parts, installation.Part.IsCarrier) {
			return fact{Label: "Timers", Text: "Carried by a server that this instance does not use"}
		}
		return fact{Label: "Timers", Text: "Run from the database alone", Tone: good}
	}
	name := c.Links[0].Broker().Title
	now := c.Links[0].Status()
	switch {
	case !now.Connected:
		return fact{Label: name, Text: "Cannot be reached; timeouts may come late", Tone: bad}
	case now.Blocked:
		return fact{Label: name, Text: "Short of memory or disk; timeouts may come late", Tone: warn}
	case now.Refused != "":
		return fact{Label: name, Text: "Lapse lacks a right: " + now.Refused, Tone: bad}
	}
	return fact{Label: name, Text: "Connected", Tone: good}
}

// scanHealth describes the fallback scan. The orders that it ended are no cause for a warning: after a pause, or
// under a rate limit, it shares the backlog with the timers.
func (c *Console) scanHealth(s api.Stats, ended int) fact {
	f := fact{Label: "Fallback scan", Text: "Ran " + ago(s.Now, s.ScannedAt), Tone: good}
	if s.ScannedAt.IsZero() {
		f.Text = "Has not run yet"
	}
	if noConsumerRunning(s) || s.Now.Sub(s.ScannedAt) > 3*c.ScanInterval {
		f.Tone = warn
	}
	if ended > 0 {
		f.Text += "; ended " + counted(ended, "order") + " this hour"
	}
	return f
}

func (c *Console) incomingHealth(ctx context.Context, s api.Stats) fact {
	f := fact{Label: "Incoming events", Tone: good}
	var parts []string
	say := func(n int, text string) {
		if n > 0 {
			parts = append(parts, count(n)+text)
		}
	}
	if c.UpstreamBacklog != nil {
		queued, err := c.UpstreamBacklog(ctx)
		say(queued, " in the queue")
		if err != nil {
			parts = append(parts, "The queue cannot be read")
			f.Tone = warn
		}
	}
	say(s.Parked, " waiting for an earlier event")
	say(s.Deferred, " waiting for a busy order")
	if !s.HeldOffSince.IsZero() {
		parts = append(parts, "timeouts have waited "+roughDuration(s.Now.Sub(s.HeldOffSince))+" for them")
		f.Tone = warn
	}
	f.Text = capital(cmp.Or(strings.Join(parts, "; "), "None waiting"))
	return f
}

// slowDelivery is how old an undelivered event must be to deserve a warning.
const slowDelivery = 30 * time.Second

func outgoingHealth(s api.Stats) fact {
	f := fact{Label: "Outgoing events", Text: "All delivered", Tone: good, Link: "/subscriptions"}
	events := 0
	oldest := s.Now
	for _, b := range s.Outbox {
		events += b.Events
		if b.Oldest.Before(oldest) {
			oldest = b.Oldest
		}
	}
	if events > 0 {
		f.Text = count(events) + " waiting, the oldest for " + roughDuration(s.Now.Sub(oldest))
	} else if failed := s.DeadLetters[api.ReasonDeliveryFailed] + s.DeadLetters[api.ReasonUnroutable]; failed > 0 {
		f.Text = count(failed) + " could not be delivered"
		f.Tone = warn
		f.Link = "/dead-letters"
	}
	if s.Now.Sub(oldest) > slowDelivery {
		f.Tone = warn
	}
	return f
}

func paymentCheckHealth(s api.Stats) fact {
	if failed := s.Held[string(expiry.CheckFailed)]; failed > 0 {
		return fact{
			Label: "Payment checks",
			Text:  count(failed) + " gave no answer",
			Tone:  warn,
			Link:  "/orders?held=on",
		}
	} else if s.PaymentChecks > 0 {
		return fact{Label: "Payment checks", Text: count(s.PaymentChecks) + " under way", Tone: good}
	}
	return fact{Label: "Payment checks", Text: "None waiting", Tone: good}
}

func reconciliationHealth(now time.Time, r *api.Reconciliation) fact {
	switch {
	case r == nil:
		return fact{Label: "Check of the data", Text: "Has not run yet"}
	case len(r.Findings) > 0:
		return fact{
			Label: "Check of the data",
			Text:  counted(len(r.Findings), "problem") + ", " + ago(now, r.CheckedAt),
			Tone:  bad,
		}
	}
	return fact{Label: "Check of the data", Text: "No problems, " + ago(now, r.CheckedAt), Tone: good}
}
