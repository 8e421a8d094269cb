groups:
  - name: api
    rules:
      - record: job:http_errors:ratio_rate5m
        expr: |
          sum by (job) (rate(http_requests_total{code=~"5.."}[5m]))
          /
          sum by (job) (rate(http_requests_total[5m]))
      - alert: ApiErrors
        expr: job:http_errors:ratio_rate5m{job="api"} > 0.05
        for: 5m
        labels: {severity: page, team: payments}
        annotations:
          summary: The API is failing requests.
      - alert: ApiDown
        expr: max by (job) (up{job="api"}) == 0
        for: 3m
        labels: {severity: page, team: payments}
        annotations:
          summary: No instance of the API is up.
