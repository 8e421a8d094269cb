format: 2
env: alerts
name: my-scenario
files: repo  # rules/*.yml, alertmanager.yml and any documents

tickets:
  - id: OPS-1
    text: The API was down for 20 minutes and nobody was paged. Page within 10, but not for a restart.
    fix:
      - {path: rules/api.yml, old: "for: 1h", new: "for: 5m"}
    wrong_fixes:
      - [{path: rules/api.yml, old: "for: 1h", new: "for: 0m"}]

# One sample a minute, in promtool's notation.
incidents:
  - name: an outage
    ticket: OPS-1
    series:
      - {series: 'up{job="api"}', values: 1x4 0x19}
    expect:
      - {from: 5, to: 15, paged: [pager]}

  - name: a restart
    ticket: OPS-1
    series:
      - {series: 'up{job="api"}', values: 1x4 0x1 1x9}
    expect:
      - {not_paged: [pager]}
