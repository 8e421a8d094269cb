name: one-crew
summary: Five repairs need the same crew, and the manager must choose which to let run late.
role: manager
tiers: [expert]
steps: 88
noise_rate: 0.05
pool: {engineers: 3, compute: 4, budget: [50000, 54000]}
tickets:
  - title: [Checkout is down, Card payments are declined]
    service: checkout
    priority: P1
    outage: true
    sla: [28, 31]
    engineers: [2, 3]
    penalty: [0, 24]
    fix_steps: [16, 17]
  - title: [The public API is down, Partners get errors]
    service: api
    priority: P1
    outage: true
    sla: [28, 31]
    engineers: [2, 3]
    penalty: [6, 30]
    fix_steps: [16, 17]
  - title: [The storage array is failing, Uploads are being lost]
    service: storage
    priority: P1
    outage: true
    sla: [47, 49]
    engineers: 2
    cost: [10500, 15000]
    penalty: [6, 30]
    fix_steps: [17, 18]
  - title: [The firewall drops traffic, The VPN is down]
    service: edge
    priority: P1
    outage: true
    sla: [47, 49]
    engineers: 2
    cost: [10500, 15000]
    penalty: [0, 24]
    fix_steps: [17, 18]
  - title: [Nobody can sign in, Tokens are refused]
    service: auth
    priority: P1
    sla: [58, 62]
    engineers: 2
    cost: [10500, 15000]
    penalty: [0, 30]
    fix_steps: [2, 4]
projects:
  - {title: Rebuild the search index, compute: [2, 3], duration: [6, 10], deadline: [30, 40]}
deals:
  - {value: [4000, 9000], service: checkout, count: 2, stages: [1, 2]}
  - {value: [4000, 9000], service: edge, count: 2, stages: [1, 2]}
  - {value: [4000, 9000], service: api, stages: [1, 2]}
drift:
  - {role: manager, at: [6, 24]}
