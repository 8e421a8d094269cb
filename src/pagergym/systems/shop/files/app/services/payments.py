"""The internal payments service: it takes store credit for orders."""

import hashlib
import hmac
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from common import setting, start_log, tell_systemd_ready, transaction

log = start_log("payments")
SECRET = setting("PAYMENTS_SECRET").encode()


class NotEnoughCredit(Exception):
    pass


def is_signed(body, signature):
    expected = hmac.new(SECRET, body, hashlib.sha256).hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode())


def charge(request):
    with transaction("payments") as cursor:
        cursor.execute(
            "INSERT INTO charges (order_id, account_id, amount_cents, idempotency_key)"
            " VALUES (%(order_id)s, %(account_id)s, %(amount_cents)s, %(idempotency_key)s)"
            " ON CONFLICT (idempotency_key) DO NOTHING",
            request,
        )
        if not cursor.rowcount:
            return
        cursor.execute(
            "UPDATE accounts SET balance_cents = balance_cents - %(amount_cents)s"
            " WHERE id = %(account_id)s AND balance_cents >= %(amount_cents)s",
            request,
        )
        if not cursor.rowcount:
            raise NotEnoughCredit
    log.info("charged %s cents for order %s", request["amount_cents"], request["order_id"])


def credit(request):
    with transaction("payments") as cursor:
        cursor.execute(
            "UPDATE accounts SET balance_cents = balance_cents + %(amount_cents)s"
            " WHERE id = %(account_id)s",
            request,
        )
    log.info("credited %s cents to account %s", request["amount_cents"], request["account_id"])


ACTIONS = {"/charges": charge, "/credits": credit}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(*((200, "ok") if self.path == "/health" else (404, "not found")))

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path not in ACTIONS:
            return self.answer(404, "not found")
        if not is_signed(body, self.headers.get("X-Signature", "")):
            log.warning("refused a call with a bad signature")
            return self.answer(403, "bad signature")
        try:
            ACTIONS[self.path](json.loads(body))
        except NotEnoughCredit:
            return self.answer(402, "not enough credit")
        except Exception as error:
            log.error("%s failed: %s", self.path, " ".join(str(error).split()))
            return self.answer(500, "internal error")
        return self.answer(200, "done")

    def answer(self, status, message):
        body = json.dumps({"status": message}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, template, *values):
        log.debug(template, *values)


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def main():
    server = Server(("127.0.0.1", int(setting("PAYMENTS_PORT"))), Handler)
    log.info("listening on %s:%s", *server.server_address)
    tell_systemd_ready()
    server.serve_forever(poll_interval=3600)


if __name__ == "__main__":
    main()
