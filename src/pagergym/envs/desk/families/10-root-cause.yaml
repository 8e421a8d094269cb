name: root-cause
summary: Three outages light up two dozen hosts. Two may share a cause, and no cause need be in sight.
role: it
tiers: [expert]
steps: 84
noise_rate: 0.06
pool: {engineers: 3, compute: 4, budget: [60000, 64000]}
tickets:
  - title: [Checkout is failing, Orders time out]
    service: checkout
    key: shop
    priority: P1
    sla: [36, 44]
    penalty: [2, 10]
    spread: [2, 4]
    subtasks: [Shift traffic to the spare pool]
    engineers: 2
    compute: [1, 2]
    cost: [7000, 9500]
    overrun: [500, 5000]
    fix_steps: [2, 4]
  - title: [The basket does not load, Saved items have vanished]
    service: basket
    may_share_cause: shop
    priority: P1
    sla: [54, 64]
    penalty: [2, 10]
    spread: [1, 2]
    subtasks: [Swap the standby in]
    engineers: 2
    cost: [2000, 6000]
    fix_steps: [2, 4]
  - title: [Nobody can sign in, Sign-in is very slow]
    service: auth
    priority: P1
    arrives: [8, 16]
    sla: [56, 66]
    penalty: [2, 10]
    spread: [1, 3]
    subtasks: [Rotate the session keys, Replay the failed sign-ins]
    engineers: [2, 3]
    cost: [10500, 14000]
    fix_steps: [2, 4]
drift:
  - {role: it, at: [6, 20]}
