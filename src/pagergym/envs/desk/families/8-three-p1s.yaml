name: three-p1s
summary: Three outages land together, with a pool that can serve only one of them at a time.
role: it
tiers: [easy, medium, hard]
steps: 56
noise_rate: 0.12
pool: {engineers: 3, compute: 4, budget: [24000, 28000]}
tickets:
  - title: [Checkout is down, Nobody can place an order]
    service: checkout
    priority: P1
    outage: true
    sla: [14, 17]
    subtasks: [Post a status update]
    engineers: 2
    compute: [1, 2]
  - key: api
    title: [The public API is down, Every API call fails]
    service: api
    priority: P1
    outage: true
    sla: [24, 27]
    subtasks: [Shed background load, Save the logs]
    engineers: 2
    compute: [2, 3]
    cost: [3000, 7000]
  - title: [Nobody can sign in, Single sign-on is down]
    service: auth
    priority: P1
    outage: true
    sla: [32, 35]
    subtasks: [Extend live sessions]
    engineers: [2, 3]
    cost: [10500, 14000]
  - title: [Support chat is slow, The help centre shows errors]
    from_tier: medium
    service: support
    arrives: [4, 12]
    sla: [36, 39]
    compute: 1
  - title: [The status page is out of date, Pager messages are late]
    from_tier: hard
    service: status
    priority: P3
    arrives: [2, 10]
    sla: [42, 45]
    subtasks: [Switch to manual updates]
    engineers: 1
    cost: [500, 2000]
projects:
  - {title: Add API capacity, after: [api], engineers: 1, compute: 2, deadline: [44, 48], from_tier: medium}
deals:
  - {value: [8000, 12000], service: checkout}
  - {value: [6000, 9000], arrives: [2, 6], service: api, from_tier: hard}
drift:
  - {role: it, at: [4, 9]}
  - {role: manager, at: [5, 14], from_tier: medium}
  - {role: it, at: [12, 18], from_tier: hard}
  - {role: finance, at: [5, 14], from_tier: hard}
