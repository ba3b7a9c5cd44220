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
          if .financial_status | IN("authorized", "paid", "partially_refunded", "refunded") then {event_id: "pay", action: "pay"}
          elif .cancelled_at then {event_id: "cancel", action: "cancel", reason: .cancel_reason}
          elif .financial_status | IN("pending", "voided", "expired") then empty
          else {action: .financial_status} end  # such as partially_paid: a dead letter, which holds the order for a person
        )
