# Debezium, with or without its schema envelope, for a table
# purchaseorder (id, customerid, orderdate, status, total). Change the names to yours.
# Set decimal.handling.mode=string in the connector: by default a decimal comes as base64.
# Run on the change events in Debezium's own examples, which have no status or total; not against a connector.
upstream:
  sources:
    - name: debezium
      exchange: debezium
      routing_key: "#"
      flow: purchase
      # A snapshot's rows ("r") are left out: bring open orders in with an import. A timestamp comes in microseconds.
      jq: |
        .payload // . | select(.source.table == "purchaseorder" and (.op | IN("c", "u")))
        | .op as $op | .after | {order_id: .id} + (
          (select($op == "c") | {event_id: "create", action: "create", occurred_at: (.orderdate / 1000 | ceil),
            customer_id: .customerid, amount_decimal: .total, currency: "USD"}),
          (select(.status == "PAID") | {event_id: "pay", action: "pay"}),
          (select(.status == "CANCELLED") | {event_id: "cancel", action: "cancel"})
        )
