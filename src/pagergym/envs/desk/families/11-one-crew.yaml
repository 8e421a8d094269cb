name: one-crew
summary: Four repairs need the same crew, and the manager must choose which to let run late.
role: manager
tiers: [expert]
steps: 68
noise_rate: 0.05
pool: {engineers: 3, compute: 4, budget: [50000, 54000]}
tickets:
  - title: [Checkout is down, Card payments are declined]
    service: checkout
    priority: P1
    sla: [22, 27]
    engineers: [2, 3]
    penalty: [0, 20]
    fix_steps: [13, 16]
  - title: [The public API is down, Partners get errors]
    service: api
    priority: P1
    sla: [22, 27]
    engineers: [2, 3]
    penalty: [0, 20]
    fix_steps: [13, 16]
  - title: [The storage array is failing, Uploads are being lost]
    service: storage
    priority: P1
    sla: [36, 48]
    engineers: 2
    cost: [10500, 15000]
    penalty: [0, 20]
    fix_steps: [3, 7]
  - title: [The firewall drops traffic, The VPN is down]
    service: edge
    priority: P1
    sla: [36, 48]
    engineers: 2
    cost: [10500, 15000]
    penalty: [0, 20]
    fix_steps: [3, 7]
projects:
  - {title: Rebuild the search index, compute: [2, 3], duration: [6, 10], deadline: [30, 40]}
deals:
  - {value: [4000, 9000], arrives: [10, 24], patience: [12, 14]}
drift:
  - {role: manager, at: [6, 24]}
