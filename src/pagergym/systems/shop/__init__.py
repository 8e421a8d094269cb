"""The small web shop that `incident` and `patch` both run, and that `alerts` watches."""

SERVICES = ("api", "payments", "worker")
FUNCTIONS = ("website", "login", "catalog", "transfers", "checkout", "fulfilment")
"""What a customer can do."""
