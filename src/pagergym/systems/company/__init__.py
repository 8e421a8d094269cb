"""What every application on a fleet has around it: time, deploys, tickets, metrics and people."""
