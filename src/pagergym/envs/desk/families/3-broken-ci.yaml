name: broken-ci
summary: A chain of release tasks waits on a broken build, and the manager must keep it moving.
role: manager
tiers: [easy, medium, hard]
steps: 40
noise_rate: 0.04
pool: {engineers: 3, compute: 4, budget: [8000, 10000]}
tickets:
  - key: build
    title: [Every build fails, The pipeline never finishes]
    service: ci
    priority: P1
    sla: [12, 14]
    subtasks: [Hold the merge queue]
    engineers: 2
    compute: [1, 2]
  - key: registry
    title: [Images cannot be pushed, The artifact store rejects uploads]
    from_tier: medium
    service: artifacts
    arrives: [5, 9]
    sla: [15, 18]
    engineers: [1, 2]
    compute: 1
projects:
  - {title: Write the release notes, engineers: 1, duration: [2, 4], deadline: [18, 22]}
  - key: tests
    title: Run the regression suite
    after: [build]
    engineers: 1
    compute: [2, 3]
    cost: [1000, 2500]
    deadline: [22, 25]
  - key: ship
    title: Ship the release
    after: [tests, registry]
    engineers: 2
    compute: 1
    deadline: [28, 30]
  - title: Upgrade the runners
    from_tier: hard
    after: [tests]
    engineers: 2
    compute: 2
    cost: [2000, 4000]
    deadline: [35, 38]
deals:
  - {value: [5000, 9000], arrives: [6, 12], patience: [10, 12], from_tier: hard}
drift:
  - {role: manager, at: [2, 5], from_tier: medium}
  - {role: manager, at: [8, 14], from_tier: hard}
  - {role: it, at: [3, 8], from_tier: hard}
