name: big-spend
summary: An urgent repair costs more than the signing limit, so it needs the manager and finance.
role: it
tiers: [easy, medium, hard]
steps: 40
noise_rate: 0.05
pool: {engineers: 3, compute: 3, budget: [36000, 40000]}
tickets:
  - title: [The storage array is failing, Customer uploads are being lost]
    service: storage
    priority: P1
    sla: [13, 15]
    subtasks: [Snapshot the volumes]
    engineers: [1, 2]
    cost: [11000, 18000]
  - title: [The VPN drops connections, Remote staff cannot connect]
    service: vpn
    arrives: [2, 5]
    sla: [18, 21]
    cost: [7000, 10000]
  - title: [The test cluster is slow, Preview sites time out]
    from_tier: medium
    service: staging
    priority: P3
    arrives: [5, 10]
    sla: [26, 29]
    compute: [1, 2]
  - title: [The firewall drops traffic, Partners cannot reach the API]
    from_tier: hard
    service: edge
    arrives: [10, 14]
    sla: [18, 21]
    subtasks: [Export the rules]
    engineers: [1, 2]
    cost: [9500, 12000]
deals:
  - {value: [6000, 10000], arrives: [2, 8], from_tier: medium}
drift:
  - {role: it, at: [3, 7], from_tier: medium}
  - {role: finance, at: [4, 10], from_tier: hard}
  - {role: manager, at: [4, 10], from_tier: hard}
