package standin

import (
	"crypto/rsa"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// Flaw is what is wrong with a notice.
type Flaw int

// The flaws.
const (
	Genuine Flaw = iota
	// Forged is signed with a key that is not the provider's.
	Forged
	// Altered had its amount changed after it was signed.
	Altered
	// Stale was signed two days ago.
	Stale
	OtherMerchant
	// OfIntent is genuine, and tells of a Stripe session's intent in place of the session.
	OfIntent
)

// notice is a webhook before a vendor has given it its form.
type notice struct {
	id string
	// signed is the payment that the signature covers, and sent is the one in the body.
	signed     payment
	sent       payment
	forged     bool
	signedAt   time.Time
	merchantID string
}

func (n notice) signingKey() *rsa.PrivateKey {
	if n.forged {
		return merchantKey()
	}
	return providerKey()
}

// Notice is the webhook for an order's payment as it stands, with its headers as names and values in turn.
func (p *Provider) Notice(orderID string, flaw Flaw) (body string, headers []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	pay := *p.payments[p.Reference(orderID)]
	if flaw == OfIntent {
		pay.reference = pay.intentID()
	}
	n := notice{
		id:         fmt.Sprintf("n%x%d", pay.reference, pay.state),
		signed:     pay,
		sent:       pay,
		signedAt:   time.Now(),
		merchantID: merchantID,
	}
	switch flaw {
	case Forged:
		n.forged = true
	case Altered:
		n.sent.amount *= 10
	case Stale:
		n.signedAt = n.signedAt.Add(-48 * time.Hour)
	case OtherMerchant:
		n.merchantID = "999"
	}
	return p.vendor().notice(n)
}

// Header turns names and values in turn, as Notice gives them, into a header.
func Header(pairs []string) http.Header {
	header := http.Header{}
	for pair := range slices.Chunk(pairs, 2) {
		header.Set(pair[0], pair[1])
	}
	return header
}
