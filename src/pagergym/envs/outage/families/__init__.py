"""One file for each kind of outage, with its twin."""
