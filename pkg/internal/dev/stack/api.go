package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// A request is the body of a create, of an action or of an upstream event.
type request struct {
	EventID  string `json:"event_id,omitempty"`
	OrderID  string `json:"order_id,omitempty"`
	Action   string `json:"action,omitempty"`
	ID       string `json:"id,omitempty"`
	Flow     string `json:"flow,omitempty"`
	Timeout  string `json:"timeout,omitempty"`
	DriverID string `json:"driver_id,omitempty"`
	Items    []item `json:"items,omitempty"`
	Holds    []hold `json:"holds,omitempty"`
}

type item struct {
	SKU      string `json:"sku"`
	Quantity int    `json:"quantity"`
}

type hold struct {
	Kind string `json:"kind"`
	ID   string `json:"id"`
}

type order struct {
	Status      string     `json:"status"`
	Deadline    *time.Time `json:"deadline"`
	CancelledAt *time.Time `json:"cancelled_at"`
	CancelType  string     `json:"cancel_type"`
}

type history struct {
	Items []struct {
		Source string `json:"source"`
	} `json:"items"`
}

var errNotFound = errors.New("not found")

// call asks the orders API. With a body it posts; without, it gets.
func call[Reply order | history](ctx context.Context, t target, path string, body *request) (Reply, error) {
	var reply Reply
	method := http.MethodGet
	payload := &bytes.Buffer{}
	if body != nil {
		method = http.MethodPost
		if err := json.NewEncoder(payload).Encode(body); err != nil {
			return reply, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(t.api, "/")+"/v1/orders"+path, payload)
	if err != nil {
		return reply, err
	}
	req.Header.Set("Content-Type", "application/json")
	if t.key != "" {
		req.Header.Set("Authorization", "Bearer "+t.key)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return reply, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	switch {
	case err != nil:
	case resp.StatusCode == http.StatusNotFound:
		err = errNotFound
	case resp.StatusCode >= http.StatusMultipleChoices:
		err = fmt.Errorf("%s: %s", resp.Status, bytes.TrimSpace(text))
	default:
		err = json.Unmarshal(text, &reply)
	}
	if err != nil {
		return reply, fmt.Errorf("%s %s: %w", method, req.URL.Path, err)
	}
	return reply, nil
}
