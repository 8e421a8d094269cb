# A team's own rules and routing are in repo/. Try it with:
#   pagergym play examples/scenarios/alerts-ledger/scenario.yaml
#   pagergym check examples/scenarios/alerts-ledger/scenario.yaml
format: 2
env: alerts
name: ledger-alerts
summary: A half-finished rollout hides errors, and a full disk wakes the wrong people.
files: repo

tickets:
  - id: OPS-1
    priority: P1
    text: >
      The API failed a fifth of its requests for half an hour, and nobody was paged. A new
      version had reached one of its two instances. Should we lower the threshold?
    fix:
      - path: rules/api.yml
        old: 'rate(http_requests_total{code=~"5.."}[5m])'
        new: 'rate(http_requests_total{code=~"5.."}[5m]) or rate(http_requests_total{status=~"5.."}[5m])'
    wrong_fixes:
      - [{path: rules/api.yml, old: "> 0.05", new: "> 0.001"}]
      - [{path: rules/api.yml, old: "code=~", new: "status=~"}]

  - id: OPS-2
    text: Storage was woken at 03:00 for a disk that had days left.
    fix:
      - path: alertmanager.yml
        old: '    - matchers: [team="storage"]'
        new: |2-
              - matchers: [team="storage", severity="ticket"]
                receiver: storage-tickets
              - matchers: [team="storage"]
    wrong_fixes:
      - [{path: alertmanager.yml, old: "receiver: storage-pager", new: "receiver: storage-tickets"}]

  # It has no fix: the data shows that the page was right.
  - id: OPS-3
    text: ReplicaLag paged for nothing again. Please raise it to ten minutes of lag.
    wrong_fixes:
      - [{path: rules/database.yml, old: "> 60", new: "> 600"}]

incidents:
  - name: errors on the new version, as reported
    ticket: OPS-1
    shown: true
    series:
      - {series: 'http_requests_total{job="api", instance="a", code="200"}', values: 0+600x40}
      - {series: 'http_requests_total{job="api", instance="a", code="500"}', values: 0+3x40}
      - {series: 'http_requests_total{job="api", instance="b", status="200"}', values: 0+600x9 5760+360x30}
      - {series: 'http_requests_total{job="api", instance="b", status="500"}', values: 0x9 240+240x30}

  - name: errors on the new version
    ticket: OPS-1
    series:
      - {series: 'http_requests_total{job="api", instance="a", code="200"}', values: 0+600x45}
      - {series: 'http_requests_total{job="api", instance="a", code="500"}', values: 0+3x45}
      - {series: 'http_requests_total{job="api", instance="b", status="200"}', values: 0+600x19 11900+500x25}
      - {series: 'http_requests_total{job="api", instance="b", status="503"}', values: 0x19 100+100x25}
    expect:
      - {to: 22, not_paged: [payments-pager]}
      - {from: 23, to: 32, paged: [payments-pager], not_paged: [storage-pager]}

  - name: a deploy, then errors on the old version
    ticket: OPS-1
    series:
      - {series: 'http_requests_total{job="api", instance="a", code="200"}', values: 0+600x55}
      - {series: 'http_requests_total{job="api", instance="a", code="500"}', values: 0x9 250 500x19 700+200x24}
      - {series: 'http_requests_total{job="api", instance="b", status="200"}', values: 0+600x55}
    expect:
      - {to: 31, not_paged: [payments-pager]}
      - {from: 32, to: 42, paged: [payments-pager]}

  - name: a disk fills slowly
    ticket: OPS-2
    series:
      - {series: 'node_filesystem_avail_bytes{instance="db-1"}', values: 12x9 9x20}
      - {series: 'node_filesystem_size_bytes{instance="db-1"}', values: 100x30}
    expect:
      - {paged: [storage-tickets], not_paged: [storage-pager]}

  - name: the replica falls behind, as reported
    ticket: OPS-3
    shown: true
    series:
      - {series: 'pg_replication_lag_seconds{instance="db-2"}', values: 1x9 70+20x20 2x5}
    expect:
      - {from: 14, to: 18, paged: [storage-pager], alert: ReplicaLag}

  - name: the API is down
    series:
      - {series: 'up{job="api", instance="a"}', values: 1x4 0x10}
    expect:
      - {from: 7, to: 10, paged: [payments-pager]}
