# Play it with: pagergym play examples/desk.yaml
# A number can be a range, [lowest, highest], that the seed fills in. docs/desk.md lists every key.
env: desk
name: launch-day
summary: The image service fails on launch day, while a customer waits to sign.
role: it
seed: 1
steps: 36
noise_rate: 0.05

pool:
  engineers: 3
  compute: 4
  budget: 20000

tickets:
  - key: images
    title: Product images do not load
    service: images
    priority: P1
    outage: true
    sla: 15
    subtasks:
      - Post a status update
      - Serve placeholders
    engineers: 2
    compute: [1, 2]
    cost: 12000 # above 10000, so the manager must countersign
  - title: The newsletter is stuck
    service: mail
    priority: P3
    arrives: [3, 6]
    sla: 22
    remedies: [add_workers, restart]

projects:
  - title: Warm the image cache
    after: [images]
    engineers: 1
    compute: 3
    duration: 4
    deadline: 28

deals:
  - value: 9000
    service: images # this customer will not sign during the outage

drift:
  - role: it
    at: [4, 8]
