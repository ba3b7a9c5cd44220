package testshop

import (
	"fmt"
	"regexp"
	"time"
)

// CreateStore makes the tables of a small store. An order's status is 0 while it is unpaid,
// 1 or 2 once it is paid, and 4 once it is cancelled. returned counts the times that stock went back.
func (s *Shop) CreateStore() {
	s.t.Helper()
	s.Exec(`
		CREATE TABLE shop_order (
			id bigint PRIMARY KEY,
			status int NOT NULL,
			create_time DATETIME,
			modify_time DATETIME,
			pay_amount decimal(10, 2) DEFAULT 25.90,
			delete_status int DEFAULT 0,
			sku varchar(40) DEFAULT 'cup',
			returned int DEFAULT 0);
		CREATE TABLE stock (sku varchar(40) PRIMARY KEY, returned int CHECK (returned >= 0));
		INSERT INTO stock VALUES ('cup', 0)`)
}

// StoreWatch is the keys of a watch on the store, in shadow mode.
const StoreWatch = `table: shop_order
where: delete_status = 0
flow: purchase
time_zone: Asia/Shanghai
currency: CNY
columns: {order_id: id, status: status, since: create_time, amount_decimal: pay_amount, labels.sku: sku}
statuses: {WAIT_PAY: [0], PAID: [1, 2], CANCELLED: [4]}
items: SELECT sku, 2 AS quantity FROM shop_order WHERE id = :id
close:
  set: {status: 4}
  stamp: [modify_time]
  then:
    - UPDATE shop_order SET returned = returned + 1 WHERE id = :id
    - UPDATE stock SET returned = returned + 1 WHERE sku = :sku AND ':sku' <> ''
`

// Live is the key that makes a watch close rows.
const Live = "mode: live\n"

var lineStart = regexp.MustCompile(`(?m)^`)

// Settings is a file of settings with one watch on this shop. Its name is shop, and it has some keys besides.
func (s *Shop) Settings(keys string) string {
	indented := lineStart.ReplaceAllString(keys, "  ")
	return fmt.Sprintf("watches:\n- name: shop\n  url: %s\n  interval: 50ms\n%s\n", s.URL, indented)
}

// PlaceOrder adds an unpaid order to the store.
func (s *Shop) PlaceOrder(id int, at time.Time) {
	s.t.Helper()
	s.Exec(`INSERT INTO shop_order (id, status, create_time) VALUES (?, 0, ?)`, id, WallTime(at))
}

// Orders is a query for each of the store's orders, as id=status/returned.
const Orders = `SELECT concat(id, '=', status, '/', returned) FROM shop_order ORDER BY id`

// Shanghai is the zone of a store's times.
var Shanghai = time.FixedZone("Asia/Shanghai", 8*60*60)

// WallTime is a time as a store writes it.
func WallTime(at time.Time) string { return at.In(Shanghai).Format("2006-01-02 15:04:05.000000") }
