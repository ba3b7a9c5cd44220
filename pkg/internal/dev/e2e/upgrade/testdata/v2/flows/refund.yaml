name: refund
initial: REQUESTED
actions:
  - {name: approve, from: [REQUESTED], to: REFUNDED}
  - {name: reject, from: [REQUESTED], to: REJECTED}
timeouts:
  - {status: REQUESTED, after: 3d, to: REFUNDED, remind_before: 1d}
