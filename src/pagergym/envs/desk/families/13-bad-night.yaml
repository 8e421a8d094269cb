name: bad-night
summary: Outages come in two waves, each with one cause or two, and a deal hangs on them.
role: it
tiers: [expert]
reserved: true
steps: 96
noise_rate: 0.08
pool: {engineers: 3, compute: 4, budget: [60000, 64000]}
tickets:
  - title: [Orders fail to save, The orders page hangs]
    service: orders
    key: orders
    priority: P1
    outage: true
    sla: [32, 40]
    spread: [2, 4]
    subtasks: [Freeze writes, Promote the standby]
    penalty: [2, 10]
    engineers: 2
    fix_steps: [2, 5]
  - title: [Reports show old data, Exports time out]
    service: reports
    may_share_cause: orders
    sla: [72, 88]
    spread: [1, 2]
    subtasks: [Rerun the last export]
    compute: [1, 2]
  - title: [Receipts are not sent, Password e-mails never arrive]
    service: mail
    key: mail
    priority: P1
    arrives: [20, 28]
    sla: [40, 50]
    spread: [1, 3]
    subtasks: [Resend the held mail]
    cost: [6000, 9500]
    overrun: [500, 6000]
    penalty: [2, 10]
    engineers: 2
    fix_steps: [2, 5]
  - title: [Refunds are stuck, Payouts are late]
    service: billing
    may_share_cause: mail
    priority: P1
    arrives: [20, 28]
    sla: [52, 62]
    spread: [1, 2]
    subtasks: [Replay the payout batch]
    penalty: [2, 10]
    engineers: 2
    fix_steps: [2, 5]
deals:
  - {value: [8000, 12000], service: orders}
drift:
  - {role: it, at: [6, 30]}
