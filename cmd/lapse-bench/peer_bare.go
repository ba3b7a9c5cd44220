package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// With these two variables set, this program is the bare handler and nothing else.
const (
	bareAddrVar     = "LAPSE_BENCH_BARE_ADDR"
	bareDatabaseVar = "LAPSE_BENCH_BARE_DATABASE_URL"
)

// One for each client, so that none waits and commits share a flush. lib/pq was a little slower than pgx.
const bareConns = httpClients

func bareSettings() string {
	return fmt.Sprintf("net/http and pgx in their own process, one prepared INSERT a request, %d connections",
		bareConns)
}

func startBare(ctx context.Context, db *database) (*process, error) {
	if _, err := db.pool.Exec(ctx, peerSchema); err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return startProcess(ctx, self, bareAddrVar, []string{bareDatabaseVar + "=" + db.url})
}

func serveBare(ctx context.Context, addr, databaseURL string) error {
	pool, err := openPool(ctx, databaseURL, bareConns)
	if err != nil {
		return err
	}
	defer pool.Close()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST /v1/orders", bareCreate(pool))
	server := &http.Server{Addr: addr, Handler: mux, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func bareCreate(pool *pgxpool.Pool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var order struct {
			ID         string `json:"id"`
			CustomerID string `json:"customer_id"`
			Amount     int64  `json:"amount"`
			Currency   string `json:"currency"`
		}
		if err := json.NewDecoder(r.Body).Decode(&order); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		// A context that cannot end spares pgx a watcher for each statement.
		_, err := pool.Exec(context.WithoutCancel(r.Context()),
			"INSERT INTO orders (id, customer_id, amount, currency, deadline) VALUES ($1, $2, $3, $4, now() + "+
				"interval '30 minutes')",
			order.ID, order.CustomerID, order.Amount, order.Currency)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusCreated)
		_ = json.NewEncoder(w).Encode(order)
	}
}
