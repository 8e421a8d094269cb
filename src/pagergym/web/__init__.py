"""The web console, and the report that `eval` writes."""
