package wechat

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/lapse/lapse/pkg/internal/order/ledger"
	"github.com/lapse/lapse/pkg/internal/provider"
)

type resource struct {
	Ciphertext     []byte
	Nonce          string
	AssociatedData string `json:"associated_data"`
}

// ReadNotice verifies and decrypts a notice. It gives nil for one that tells of no payment.
func (m *Merchant) ReadNotice(header http.Header, body []byte) (*ledger.Notice, error) {
	var notice struct {
		ID        string
		EventType string `json:"event_type"`
		Resource  resource
	}
	if err := m.verify(header, body); err != nil {
		return nil, err
	} else if err := json.Unmarshal(body, &notice); err != nil || !strings.HasPrefix(notice.EventType, "TRANSACTION.") {
		return nil, err
	}
	plain, err := m.decrypt(notice.Resource)
	if err != nil {
		return nil, provider.NotGenuine("it cannot be decrypted with api_key")
	}
	var t transaction
	if err := json.Unmarshal(plain, &t); err != nil {
		return nil, err
	} else if t.Merchant != m.ID {
		return nil, provider.NotGenuine("it is for another merchant_id")
	}
	found, err := t.finding()
	return found.Notice(notice.ID), err
}

func (m *Merchant) decrypt(r resource) ([]byte, error) {
	block, err := aes.NewCipher([]byte(m.APIKey))
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCMWithNonceSize(block, len(r.Nonce))
	if err != nil {
		return nil, err
	}
	return gcm.Open(nil, []byte(r.Nonce), r.Ciphertext, []byte(r.AssociatedData))
}

// Answer words the reply to a notice.
func (*Merchant) Answer(failure error) (contentType, body string) {
	if failure != nil {
		return "application/json", fmt.Sprintf(`{"code":"FAIL","message":%q}`, failure.Error())
	}
	return "application/json", `{"code":"SUCCESS"}`
}
