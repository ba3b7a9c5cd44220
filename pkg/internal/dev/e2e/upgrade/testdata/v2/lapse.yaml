database:
  max_connections: 8
broker:
  delay_mode: ladder
  horizon: 30m
scan:
  enabled: false
upstream:
  park_for: 3650d
  max_holdoff: never
events:
  source: /shop/lapse
subscriptions:
  - {name: notices, events: ["*.order.cancelled"], queue: shop.notices}
auth:
  keys:
    - {name: ops, role: operator, key: not-a-secret-0123456789}
    - {name: lead, role: operator, key: not-a-secret-9876543210}
approvals:
  required: true
retention:
  orders: never
  idempotency_keys: never
  dead_letters: never
time_zone: Asia/Shanghai
