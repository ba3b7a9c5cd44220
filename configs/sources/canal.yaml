# Canal with canal.mq.flatMessage=true, for a table
# orders (order_number, purchaser, product_id, quantity, status, total). Change the names to yours.
# Run on the Canal messages that Apache Flink tests with, which have no status or total; not against a Canal server.
upstream:
  sources:
    - name: canal
      exchange: canal
      routing_key: "#"
      flow: purchase
      # One message may hold many rows. es is when the statement ran.
      jq: |
        select(.table == "orders" and (.type | IN("INSERT", "UPDATE")))
        | . as {$type, $es} | .data[] | {order_id: .order_number} + (
          (select($type == "INSERT") | {event_id: "create", action: "create", occurred_at: $es, customer_id: .purchaser,
            amount_decimal: .total, currency: "CNY", items: [{sku: .product_id, quantity}]}),
          (select(.status == "PAID") | {event_id: "pay", action: "pay"}),
          (select(.status == "CANCELLED") | {event_id: "cancel", action: "cancel"})
        )
