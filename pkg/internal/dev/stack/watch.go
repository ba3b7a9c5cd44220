package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

// A shopTable is the demo shop's own orders table, in a schema of its own.
type shopTable struct {
	db        *sql.DB
	url, name string
}

func openShopTable(ctx context.Context, url string) (*shopTable, error) {
	db, err := sql.Open("postgres", url)
	if err != nil {
		return nil, err
	}
	s := &shopTable{db: db, url: url, name: testenv.UniqueName("demo_shop_")}
	return s, s.exec(ctx, `CREATE SCHEMA %[1]s;
		CREATE TABLE %[1]s.orders (id int PRIMARY KEY, status text, created_at timestamptz DEFAULT now(), quantity int);
		CREATE TABLE %[1]s.stock AS SELECT 10 AS available`)
}

func (s *shopTable) exec(ctx context.Context, statements string) error {
	_, err := s.db.ExecContext(ctx, fmt.Sprintf(statements, s.name))
	return err
}

// watches is the value of the setting.
func (s *shopTable) watches() string {
	return fmt.Sprintf(`[{"name": "demo", "url": %[2]q, "mode": "live", "table": "%[1]s.orders",
		"flow": "purchase", "timeout": %[3]q,
		"id_prefix": %[4]q, "columns": {"order_id": "id", "status": "status", "since": "created_at"},
		"statuses": {"WAIT_PAY": ["unpaid"], "PAID": ["paid"], "CANCELLED": ["closed"]},
		"close": {"set": {"status": "closed"}, "then": ["UPDATE %[1]s.stock SET available = available + :quantity"]}}]`,
		s.name, s.url, demoTimeout, demoIDPrefix+s.name+"-")
}

// play only writes to the table, as a shop's application does, and never calls Lapse.
func (s *shopTable) play(ctx context.Context) error {
	fmt.Print("\nNow a watch on the shop's own table. The shop never calls Lapse.\n\n")
	fmt.Println("sql  INSERT orders 1 and 2, for 2 and 3 of the 10 in stock")
	fmt.Println("sql  UPDATE order 1 to paid")
	err := s.exec(ctx, `INSERT INTO %[1]s.orders (id, status, quantity) VALUES (1, 'unpaid', 2), (2, 'unpaid', 3);
		UPDATE %[1]s.stock SET available = available - 5; UPDATE %[1]s.orders SET status = 'paid' WHERE id = 1`)
	if err != nil {
		return err
	}
	const want = "order 1 is paid, order 2 is closed, and 8 are in stock"
	var got string
	for start := time.Now(); got != want && time.Since(start) < patience; time.Sleep(50 * time.Millisecond) {
		err := s.db.QueryRowContext(ctx, fmt.Sprintf(`SELECT string_agg('order ' || id || ' is ' || status, ', '
			ORDER BY id)
			|| ', and ' || min(available) || ' are in stock' FROM %[1]s.orders, %[1]s.stock`, s.name)).Scan(&got)
		if err != nil {
			return err
		}
	}
	fmt.Printf("\nIn the shop's table %s.\n", got)
	if got != want {
		return fmt.Errorf("it should be that %s", want)
	}
	return nil
}

// drop leaves neither the table nor its watch behind, since the database may be the user's.
func (s *shopTable) drop() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	retire, err := testenv.StartProcess(testenv.Consumer, testenv.ProcessOptions{
		Args: []string{"retire", "watch", "demo"}, Env: map[string]string{envDatabaseURL: s.url},
	})
	if err == nil {
		_, err = retire.Wait(ctx)
	}
	return errors.Join(err, s.exec(ctx, `DROP SCHEMA %s CASCADE`), s.db.Close())
}
