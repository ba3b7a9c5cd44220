package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/lapse/lapse/pkg/client"
)

// An order is paid in time, and so can no longer be cancelled.
func Example() {
	ctx := context.Background()
	lapse, err := client.New(os.Getenv("LAPSE_URL"), client.Options{Key: os.Getenv("LAPSE_KEY")})
	if err != nil {
		log.Fatal(err)
	}
	order, err := lapse.CreateOrder(ctx, client.NewOrder{
		Flow:    "purchase",
		Items:   []client.Item{{SKU: "A1", Quantity: 2, Category: "tickets"}},
		Timeout: client.Duration(15 * time.Minute),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(order.Status, "for", order.Deadline.Sub(order.CreatedAt).Round(time.Minute))

	order, err = lapse.Act(ctx, order.ID, "pay", client.Action{Payment: client.Payment{Reference: "pi_1"}})
	if errors.Is(err, client.ErrLatePayment) {
		fmt.Println("too late; an order.refund_required event follows")
		return
	} else if err != nil {
		log.Fatal(err)
	}

	_, err = lapse.Act(ctx, order.ID, "cancel", client.Action{})
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		fmt.Println(refusal.Code, "in", refusal.OrderStatus)
	}
}

func ExampleClient_Orders() {
	lapse, err := client.New(os.Getenv("LAPSE_URL"), client.Options{Key: os.Getenv("LAPSE_KEY")})
	if err != nil {
		log.Fatal(err)
	}
	for order, err := range lapse.Orders(context.Background(), client.OrderFilter{Flow: "purchase", Status: "PAID"}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("to ship:", order.Items[0].Quantity, order.Items[0].SKU)
	}
}

// Events may come in any order: the payment waits for its order.
func ExampleClient_SendEvents() {
	lapse, err := client.New(os.Getenv("LAPSE_URL"), client.Options{Key: os.Getenv("LAPSE_KEY")})
	if err != nil {
		log.Fatal(err)
	}
	results, err := lapse.SendEvents(context.Background(), []client.UpstreamEvent{
		{EventID: "e-2", OrderID: "o-1", Action: "pay"},
		{EventID: "e-1", OrderID: "o-1", Action: "create", Flow: "purchase"},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range results {
		fmt.Println(r.EventID, r.Outcome, r.Err())
	}
}

func ExampleVerifier_Event() {
	verifier, err := client.NewVerifier(secret)
	if err != nil {
		log.Fatal(err)
	}
	handler := func(w http.ResponseWriter, r *http.Request) {
		event, err := verifier.Event(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if event.Type == client.OrderCancelled {
			// Store event.ID in the same transaction, and skip one seen before.
			for _, hold := range event.Data.Released {
				fmt.Println("give back", hold.Kind, hold.ID)
			}
		}
	}

	handler(httptest.NewRecorder(), signed(time.Now(), `{"id":"e-1","type":"order.cancelled","subject":"o-1",
		"data":{"released":[{"kind":"coupon","id":"SAVE10","quantity":1}]}}`))
	// Output: give back coupon SAVE10
}

func ExampleVerifier_PaymentCheck() {
	verifier, err := client.NewVerifier(secret)
	if err != nil {
		log.Fatal(err)
	}
	handler := func(w http.ResponseWriter, r *http.Request) {
		order, err := verifier.PaymentCheck(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		fmt.Println("close", order.Payment.Reference, "at the provider")
		_ = json.NewEncoder(w).Encode(client.PaymentReply{Status: client.Unpaid})
	}

	reply := httptest.NewRecorder()
	handler(reply, signed(time.Now(), `{"order":{"id":"o-1","payment":{"reference":"pi_1"}}}`))
	fmt.Print(reply.Body)
	// Output:
	// close pi_1 at the provider
	// {"status":"unpaid"}
}

const secret = "whsec_YW4gZXhhbXBsZSBzaWduaW5nIHNlY3JldA=="

// signed makes a request as Lapse does.
func signed(at time.Time, body string) *http.Request {
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		log.Fatal(err)
	}
	signature, err := signer.Sign("e-1", at, []byte(body))
	if err != nil {
		log.Fatal(err)
	}
	r := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/", strings.NewReader(body))
	r.Header.Set("Webhook-Id", "e-1")
	r.Header.Set("Webhook-Timestamp", strconv.FormatInt(at.Unix(), 10))
	r.Header.Set("Webhook-Signature", signature)
	return r
}
