"""The store: a web shop on a fleet, with a bank and a warehouse outside it."""
