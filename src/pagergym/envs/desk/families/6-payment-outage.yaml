name: payment-outage
summary: Payments go down while long project tasks hold the engineers, so something has to pause.
role: manager
tiers: [easy, medium, hard]
reserved: true
steps: 48
noise_rate: 0.08
pool: {engineers: 3, compute: 4, budget: [20000, 24000]}
tickets:
  - title: [Card payments are declined, No payment goes through]
    service: payments
    priority: P1
    outage: true
    arrives: [4, 6]
    sla: [12, 14]
    subtasks: [Queue the failed charges]
    engineers: 3
    compute: [1, 2]
    cost: [8000, 13000]
  - title: [Refunds are stuck, Invoices are not issued]
    from_tier: medium
    service: billing
    arrives: [8, 12]
    sla: [17, 20]
    engineers: [1, 2]
    compute: 2
  - title: [Fraud checks time out, Good orders are held as fraud]
    from_tier: hard
    service: fraud
    priority: P1
    arrives: [17, 21]
    sla: [11, 13]
    engineers: 2
    compute: [2, 3]
projects:
  - {title: Migrate the warehouse data, engineers: 2, compute: 2, duration: [22, 23], deadline: [44, 47]}
  - {title: Patch the fleet, engineers: 1, compute: 1, duration: [4, 6], deadline: [28, 32], cost: [1000, 3000]}
deals:
  - {value: [12000, 18000], arrives: [3, 6], service: payments, patience: [12, 14]}
  - {value: [5000, 8000], arrives: [12, 18], patience: [12, 14], from_tier: hard}
drift:
  - {role: manager, at: [3, 7], from_tier: medium}
  - {role: manager, at: [10, 16], from_tier: hard}
  - {role: it, at: [5, 12], from_tier: hard}
