name: finance-warmup
summary: Finance approves small requests, and wins deals whose discounts only the manager knows.
role: finance
tiers: [easy, medium, hard]
steps: 32
noise_rate: 0.03
pool: {engineers: 2, compute: 2, budget: [9000, 12000]}
tickets:
  - title: [The backup job fails, The file share is unreliable]
    service: storage
    arrives: [1, 3]
    sla: [14, 17]
    cost: [1500, 3500]
  - title: [Dashboards load slowly, Alerts arrive late]
    from_tier: medium
    service: metrics
    priority: P3
    arrives: [6, 10]
    sla: [15, 18]
    engineers: 1
    cost: [800, 2500]
deals:
  - {value: [6000, 9000], stages: [2, 3], patience: [10, 12]}
  - {value: [4000, 8000], arrives: [3, 6], stages: [2, 3], patience: [10, 12]}
  - {value: [8000, 14000], arrives: [7, 11], stages: 3, patience: [9, 11], from_tier: medium}
  - {value: [3000, 6000], arrives: [10, 13], stages: 3, patience: [8, 10], from_tier: hard}
drift:
  - {role: finance, at: [3, 7], from_tier: medium}
  - {role: finance, at: [7, 11], from_tier: hard}
