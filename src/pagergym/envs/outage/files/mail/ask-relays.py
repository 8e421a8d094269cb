"""Print each relay that refuses the address. Usage: ADDRESS RELAY..."""

import smtplib
import sys

address, *relays = sys.argv[1:]
for relay in relays:
    with smtplib.SMTP(relay, local_hostname="ops") as client:
        client.helo()
        client.mail("")
        if client.rcpt(address)[0] == 550:
            print(relay, "does not know", address)
