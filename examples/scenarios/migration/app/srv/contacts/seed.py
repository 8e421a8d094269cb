"""Add some contacts."""

import sqlite3
import sys

with sqlite3.connect("/var/lib/contacts/contacts.db") as db:
    rows = [(f"customer-{n}", f"555-{n:04}") for n in range(int(sys.argv[1]))]
    db.executemany("INSERT INTO contacts (name, phone) VALUES (?, ?)", rows)
