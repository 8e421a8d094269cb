route:
  receiver: tickets
  routes:
    - matchers: [severity="page"]
      receiver: pager

receivers:
  - name: pager
    pagerduty_configs:
      - routing_key: placeholder
  - name: tickets
    webhook_configs:
      - url: https://tickets.example/
