"""What surrounds a fault: noise, colleagues, tickets, a change log and the shop's names."""
