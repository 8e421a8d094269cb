"""A small HTTP service under systemd. SIGHUP loads new code and settings."""

import json
import os
import signal
import socket
import sys
import time
import traceback
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

HOST = socket.gethostname()


class Refused(Exception):
    def __init__(self, status, reason):
        super().__init__(reason)
        self.status = status


def log(text):
    print(datetime.now().isoformat(" ", "milliseconds"), text, flush=True)


def _notify(message):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.sendto(message.encode(), os.environ["NOTIFY_SOCKET"])


def _reload(*_):
    _notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
    os.execv(sys.executable, sys.orig_argv)


def serve(port, route):
    class Handler(BaseHTTPRequestHandler):
        wbufsize = -1

        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            try:
                status, reply = 200, route(self, json.loads(sent or "{}"))
            except Refused as refusal:
                status, reply = refusal.status, {"error": str(refusal)}
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[1:3]
                where = " > ".join(f"{os.path.basename(f.filename)}:{f.lineno}" for f in place)
                cause = " ".join(f"{type(error).__name__}: {error}".split())
                log(f"ERROR {self.command} {self.path} at {where}: {cause}")
                status, reply = 500, {"error": cause}
            body = (reply if isinstance(reply, str) else json.dumps(reply, default=str)) + "\n"
            self.send_response_only(status)
            self.send_header("Content-Length", str(len(body.encode())))
            self.send_header("X-Served-By", HOST)
            self.end_headers()
            self.wfile.write(body.encode())

        do_POST = do_GET

    server = HTTPServer(("", port), Handler)
    signal.signal(signal.SIGHUP, _reload)
    log(f"listening on {port}")
    _notify("READY=1")
    server.serve_forever(poll_interval=3600)
