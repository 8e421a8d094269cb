"""The small web shop that `incident` and `patch` both run."""
