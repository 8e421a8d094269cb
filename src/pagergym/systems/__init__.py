"""What runs on hosts, and what must stay true of it."""
