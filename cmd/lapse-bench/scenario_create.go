package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	createWarmUp = 500 * time.Millisecond
	createWindow = 4 * time.Second
)

// creation is the result of posting orders as fast as they are taken.
type creation struct {
	orders              int
	perSecond, walBytes float64
}

// createFor posts orders with the default timeout and any extra fields, then checks that all were stored.
func createFor(ctx context.Context, db *database, addr string, window time.Duration, extra string) (creation, error) {
	walBefore, err := db.walPosition(ctx)
	if err != nil {
		return creation{}, err
	}
	tag := newTag()
	began := time.Now()
	orders, err := postOrders(ctx, addr, func(b []byte, i int) []byte {
		if time.Since(began) > window {
			return nil
		}
		return append(append(appendOrder(append(b, '{'), "id", tag, i), extra...), '}')
	})
	took := time.Since(began)
	if err != nil {
		return creation{}, err
	}
	walAfter, err := db.walPosition(ctx)
	if err != nil {
		return creation{}, err
	}
	made := creation{
		orders:    orders,
		perSecond: float64(orders) / took.Seconds(),
		walBytes:  (walAfter - walBefore) / float64(orders),
	}
	return made, db.expectOrders(ctx, tag, "WAIT_PAY", orders)
}

func measureCreates(ctx context.Context, t trial) (outcome, error) {
	var (
		l      *lapse
		server *process
		err    error
	)
	if t.who.isLapse() {
		l, err = t.startLapse(ctx, t.db, t.who)
		if err != nil {
			return outcome{}, err
		}
		defer l.close(ctx)
		server = l.api
	} else {
		server, err = startBare(ctx, t.db)
		if err != nil {
			return outcome{}, err
		}
		defer server.stop()
	}
	if _, err := createFor(ctx, t.db, server.addr, createWarmUp, ""); err != nil {
		return outcome{}, err
	}
	defer t.profile(ctx, l, createWindow)()
	made, err := createFor(ctx, t.db, server.addr, createWindow, "")
	if err == nil && l != nil {
		err = l.drain(ctx)
	}
	figures := sample{{rate, made.perSecond}}
	if !t.db.onCitus {
		figures.add(walBytes, made.walBytes)
	}
	return outcome{Figures: figures}, err
}

func measureHotSKU(ctx context.Context, t trial) (outcome, error) {
	l, err := t.startLapse(ctx, t.db, t.who)
	if err != nil {
		return outcome{}, err
	}
	defer l.close(ctx)
	if _, err := l.api.call(ctx, http.MethodPut, "/v1/stock/HOT",
		strings.NewReader(`{"on_hand":100000000}`)); err != nil {
		return outcome{}, err
	}
	create := func(window time.Duration, extra string) (creation, error) {
		made, err := createFor(ctx, t.db, l.api.addr, window, extra)
		if err != nil {
			return made, err
		}
		return made, l.drain(ctx)
	}
	if _, err := create(createWarmUp, ""); err != nil {
		return outcome{}, err
	}
	plain, err := create(createWindow, "")
	if err != nil {
		return outcome{}, err
	}
	defer t.profile(ctx, l, createWindow)()
	hot, err := create(createWindow, `,"items":[{"sku":"HOT","quantity":1}]`)
	if err != nil {
		return outcome{}, err
	}
	figures := sample{
		{plainRate, plain.perSecond},
		{hotRate, hot.perSecond},
		{hotShare, hot.perSecond / plain.perSecond},
		{walBytes, hot.walBytes},
	}
	return outcome{Figures: figures}, l.expectHeld(ctx, "HOT", hot.orders)
}

func (l *lapse) expectHeld(ctx context.Context, sku string, want int) error {
	text, err := l.api.call(ctx, http.MethodGet, "/v1/stock/"+sku, nil)
	if err != nil {
		return err
	}
	var stock struct {
		Held int `json:"held"`
	}
	if err := json.Unmarshal(text, &stock); err != nil {
		return err
	}
	if stock.Held != want {
		return fmt.Errorf("%d of %s are held, want %d", stock.Held, sku, want)
	}
	return nil
}
