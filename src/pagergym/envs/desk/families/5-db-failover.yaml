name: db-failover
summary: A database outage takes ordered steps and most of the pool, while a deal hangs on it.
role: it
tiers: [easy, medium, hard]
reserved: true
steps: 44
noise_rate: 0.07
pool: {engineers: 3, compute: 4, budget: [12000, 15000]}
tickets:
  - key: primary
    title: [The orders database takes no writes, Orders fail to save]
    service: database
    priority: P1
    outage: true
    arrives: [1, 3]
    sla: [14, 16]
    remedies: [fail_over, kill_query, free_disk]
    subtasks: [Freeze writes, Check the standby, Drain connections]
    engineers: 2
    compute: [2, 3]
    cost: [3000, 6000]
  - title: [Reports show old data, Exports time out]
    service: reports
    sla: [24, 27]
    compute: [1, 2]
  - title: [Pages load slowly, Sessions expire early]
    from_tier: medium
    service: cache
    arrives: [8, 12]
    sla: [20, 23]
    subtasks: [Lower the traffic share]
    engineers: 1
  - title: [The second region takes no writes, The billing database is stuck]
    from_tier: hard
    service: billing
    priority: P1
    arrives: [17, 21]
    sla: [13, 15]
    remedies: [fail_over, kill_query, restart]
    subtasks: [Freeze writes, Check the standby]
    engineers: 2
    compute: 2
projects:
  - {title: Rebuild the standby, after: [primary], engineers: 1, compute: 2, deadline: [30, 34]}
deals:
  - {value: [10000, 16000], service: database}
drift:
  - {role: it, at: [4, 9], from_tier: medium}
  - {role: it, at: [12, 17], from_tier: hard}
  - {role: manager, at: [3, 12], from_tier: hard}
