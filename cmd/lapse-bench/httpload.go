package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const httpClients = 64

// appendOrder appends the fields of a create request, without the braces.
func appendOrder(b []byte, idField, tag string, i int) []byte {
	b = append(b, `"`+idField+`":"`...)
	b = append(b, orderID(tag, i)...)
	b = append(b, `","flow":"purchase","customer_id":"`...)
	b = append(b, customerID(i)...)
	b = append(b, `","currency":"CNY","amount":`...)
	return strconv.AppendInt(b, orderAmount, 10)
}

func appendDeadline(b []byte, deadline time.Time) []byte {
	return append(deadline.UTC().AppendFormat(append(b, `,"deadline":"`...), time.RFC3339Nano), '"')
}

// appendCreateEvent appends the fields of an upstream create event, without the braces.
func appendCreateEvent(b []byte, tag string, i int) []byte {
	b = append(b, `"action":"create","event_id":"e-`+orderID(tag, i)+`",`...)
	return appendOrder(b, "order_id", tag, i)
}

// postOrders creates orders 0, 1, 2… one request at a time on each of 64 connections, until next
// returns nil, and returns how many it created. next appends order i's body to the buffer that it is given.
// It writes to the sockets itself, since http.Client would take as much CPU as the server under test.
func postOrders(ctx context.Context, addr string, next func(b []byte, i int) []byte) (int, error) {
	var taken, created atomic.Int64
	head := "POST /v1/orders HTTP/1.1\r\nHost: " + addr + "\r\nContent-Type: application/json\r\nContent-Length: "
	group, ctx := errgroup.WithContext(ctx)
	for range httpClients {
		group.Go(func() error {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
			if err != nil {
				return err
			}
			defer func() { _ = conn.Close() }()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			reader := bufio.NewReader(conn)
			var body, request []byte
			for {
				body = next(body[:0], int(taken.Add(1)-1))
				if body == nil {
					return nil
				}
				request = strconv.AppendInt(append(request[:0], head...), int64(len(body)), 10)
				request = append(append(request, "\r\n\r\n"...), body...)
				if _, err := conn.Write(request); err != nil {
					return err
				}
				if err := readCreated(reader); err != nil {
					return err
				}
				created.Add(1)
			}
		})
	}
	err := group.Wait()
	return int(created.Load()), err
}

func readCreated(reader *bufio.Reader) error {
	response, err := http.ReadResponse(reader, nil)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusCreated {
		reply, _ := io.ReadAll(io.LimitReader(response.Body, 500))
		return fmt.Errorf("POST /v1/orders: %s: %s", response.Status, reply)
	}
	// Closing a reply that http.ReadResponse made reads it to its end.
	return response.Body.Close()
}
