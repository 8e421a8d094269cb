"""The HTTP side of the service. `store` comes from the current release."""

import os
import sqlite3
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

import store


class Contacts(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(lambda db: "".join(f"{name} {phone}\n" for name, phone in store.everyone(db)))

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.answer(lambda db: store.save(db, form["name"], form["phone"]) or "saved\n")

    def answer(self, work):
        try:
            with closing(sqlite3.connect("/var/lib/contacts/contacts.db")) as db, db:
                text = work(db)
        except Exception as error:
            self.log_error("%r", error)
            self.send_error(500)
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())


HTTPServer(("", int(os.environ["PORT"])), Contacts).serve_forever()
