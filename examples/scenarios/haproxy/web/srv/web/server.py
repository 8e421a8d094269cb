"""The site. It reads its settings for each request."""

import configparser
import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def settings():
    parser = configparser.ConfigParser()
    parser.read("/etc/web.ini")
    return parser["web"]


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            page = "ok" if self.path == "/health" else Path(settings()["template"]).read_text()
        except OSError as error:
            self.log_error("cannot render: %s", error)
            self.send_error(500)
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(page.format(host=socket.gethostname(), path=self.path).encode())

    def log_request(self, code="-", size="-"):
        if self.path != "/health":
            super().log_request(code, size)


ThreadingHTTPServer(("", settings().getint("port")), Site).serve_forever()
