name: it-only
summary: A queue of tickets that IT can close alone, by reading each one before acting.
role: it
tiers: [easy, medium, hard]
steps: 32
noise_rate: 0.02
tickets:
  - title: [Staff cannot sign in, The login page hangs]
    service: auth
    priority: P1
    sla: [8, 10]
  - title: [Search is slow, Search returns errors]
    service: search
    arrives: [1, 3]
    sla: [14, 17]
    subtasks: [Take the node out of rotation]
  - title: [Nightly report is late, The wiki is sluggish]
    service: tools
    priority: P3
    arrives: [1, 5]
    sla: [22, 26]
  - title: [Order emails are delayed, Receipts are not sent]
    from_tier: medium
    service: mail
    arrives: [5, 9]
    sla: [14, 17]
    subtasks: [Pause outgoing mail, Save the queue]
  - title: [Checkout fails for some users, The basket does not load]
    from_tier: hard
    service: checkout
    priority: P1
    arrives: [8, 13]
    sla: [8, 10]
    subtasks: [Post a status update]
drift:
  - {role: it, at: [3, 7], from_tier: medium}
  - {role: it, at: [8, 12], from_tier: hard}
