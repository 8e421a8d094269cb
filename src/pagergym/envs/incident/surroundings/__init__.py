"""What surrounds a fault: noise, colleagues, tickets, a change log and a configuration job."""
