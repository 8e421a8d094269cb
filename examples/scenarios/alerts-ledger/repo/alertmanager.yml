route:
  receiver: payments-tickets
  group_by: [alertname]
  routes:
    - matchers: [team="storage"]
      receiver: storage-pager
    - matchers: [team="payments", severity="page"]
      receiver: payments-pager

receivers:
  - name: payments-pager
    pagerduty_configs:
      - routing_key: payments-placeholder
  - name: payments-tickets
    webhook_configs:
      - url: https://tickets.example/payments
  - name: storage-pager
    pagerduty_configs:
      - routing_key: storage-placeholder
  - name: storage-tickets
    webhook_configs:
      - url: https://tickets.example/storage
