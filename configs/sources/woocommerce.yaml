# WooCommerce. Send the webhooks "Order created" and "Order updated" to /v1/sources/woocommerce.
# Run on the order in WooCommerce's own REST API reference; not against WordPress.
upstream:
  sources:
    - name: woocommerce
      signature: {header: X-WC-Webhook-Signature, secret: the webhook's secret}
      flow: purchase
      # Each webhook holds the whole order. Fixed event ids make a step count once, whichever brings it.
      jq: |
        select(.status != "checkout-draft") | {order_id: .id} + (
          {event_id: "create", action: "create", occurred_at: (.date_created_gmt + "Z"),
           customer_id: (.customer_id | if . == 0 then null end),
           amount_decimal: .total, currency, labels: {payment_method},
           items: [.line_items[] | {sku: first((.sku, .variation_id, .product_id, .id) | select(IN(null, "", 0) | not)), quantity}],
           holds: [.coupon_lines[]? | {kind: "coupon", id: .code}]},
          if .date_paid_gmt or (.status | IN("processing", "completed", "refunded")) then {event_id: "pay", action: "pay"}
          elif .status == "cancelled" then {event_id: "cancel", action: "cancel"}
          elif .status | IN("pending", "on-hold", "failed") then empty
          else {action: .status} end  # a status of a plugin's: a dead letter, which holds the order for a person
        )
