name: month-end
summary: Finance checks invoices against orders, and keeps money for a P1 that may never come.
role: finance
tiers: [expert]
steps: 64
noise_rate: 0.05
pool: {engineers: 3, compute: 3, budget: [22500, 23500]}
tickets:
  - title: [The storage array is failing, The backup vault is unreachable]
    service: storage
    priority: P1
    sla: [22, 26]
    penalty: [2, 8]
    engineers: 1
    cost: [11500, 13000]
  - title: [The design tool is slow, The demo site is sluggish]
    service: tools
    arrives: [2, 5]
    sla: [40, 44]
    penalty: [2, 8]
    cost: [6500, 7500]
  - title: [The storefront is down, No page loads]
    service: storefront
    priority: P1
    chance: 0.5
    arrives: [18, 28]
    sla: [14, 16]
    penalty: [10, 16]
    engineers: 1
    cost: [8000, 9000]
invoices:
  - {count: 6, arrives: [1, 24], terms: [28, 34]}
deals:
  - {value: [500, 900], count: 2, arrives: [1, 12], stages: [2, 3], patience: [12, 14]}
drift:
  - {role: finance, at: [6, 24]}
