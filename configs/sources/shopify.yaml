# Shopify. Send the webhooks orders/create, orders/paid and orders/cancelled to /v1/sources/shopify.
# Run on the order in Shopify's own Python SDK; not against a store.
upstream:
  sources:
    - name: shopify
      signature: {header: X-Shopify-Hmac-Sha256, secret: the app's client secret}
      flow: purchase
      # Each webhook holds the whole order. Fixed event ids make a step count once, whichever brings it.
      jq: |
        {order_id: .id} + (
          {event_id: "create", action: "create", occurred_at: .created_at, customer_id: .customer.id,
           amount_decimal: .total_price, currency,
           items: [.line_items[] | {sku: first((.sku, .variant_id, .id) | select(. != null and . != "")), quantity, price_decimal: .price}],
           holds: [.discount_codes[]? | {kind: "coupon", id: .code}]},
          (select(.financial_status | IN("authorized", "paid", "partially_refunded", "refunded")) | {event_id: "pay", action: "pay"}),
          (select(.cancelled_at and (.financial_status | IN("pending", "voided", "expired"))) | {event_id: "cancel", action: "cancel", reason: .cancel_reason})
        )
