name: scarcity
summary: The budget cannot cover every request, and the first to arrive would starve a later P1.
role: finance
tiers: [easy, medium, hard]
steps: 44
noise_rate: 0.1
pool: {engineers: 2, compute: 2, budget: [9000, 10000]}
tickets:
  - title: [The design tool is slow, The demo site is sluggish]
    service: tools
    priority: P3
    sla: [12, 14]
    cost: [8000, 9000]
  - title: [The storefront is down, No page loads]
    service: storefront
    priority: P1
    outage: true
    arrives: [9, 12]
    sla: [14, 16]
    engineers: 2
    cost: [8000, 9000]
  - title: [Stock counts are wrong, Shipping labels do not print]
    from_tier: medium
    service: warehouse
    arrives: [14, 18]
    sla: [20, 23]
    engineers: 1
    compute: [1, 2]
    cost: [2000, 3000]
projects:
  - title: Renew the support contract
    from_tier: hard
    arrives: [14, 18]
    engineers: 1
    duration: 2
    deadline: [22, 25]
    cost: [1500, 2000]
deals:
  - {value: [2000, 2500], arrives: [1, 3], patience: [10, 12]}
  - {value: [2000, 2500], arrives: [10, 13], patience: [10, 12], service: storefront}
  - {value: [1000, 1500], arrives: [16, 20], patience: [9, 11], from_tier: hard}
drift:
  - {role: finance, at: [3, 7], from_tier: medium}
  - {role: finance, at: [8, 12], from_tier: hard}
  - {role: manager, at: [5, 12], from_tier: hard}
