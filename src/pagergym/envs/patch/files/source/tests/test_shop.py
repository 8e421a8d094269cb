"""Start the API from this checkout on a spare port, and try it. Run these with `run-tests`."""

import ast
import json
import os
import secrets
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from pathlib import Path

ROOT = Path(__file__).parents[1]


class ShopTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        with socket.create_server(("127.0.0.1", 0)) as spare:
            cls.port = spare.getsockname()[1]
        logs = cls.enterClassContext(tempfile.TemporaryDirectory())
        settings = os.environ | {"API_PORT": str(cls.port), "LOG_DIR": logs}
        api = subprocess.Popen(["node", "api/server.js"], cwd=ROOT, env=settings)
        cls.addClassCleanup(api.wait)
        cls.addClassCleanup(api.kill)
        while api.poll() is None:
            with socket.socket() as knock:
                if knock.connect_ex(("127.0.0.1", cls.port)) == 0:
                    return
            time.sleep(0.05)
        raise RuntimeError("the API did not start")

    def ask(self, path, body=None, token=""):
        headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "X-Forwarded-Proto": "https",
        }
        payload = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}{path}", payload, headers)
        try:
            with urllib.request.urlopen(request, timeout=15) as reply:
                return reply.status, json.load(reply)
        except urllib.error.HTTPError as refusal:
            return refusal.code, json.load(refusal)

    def test_python_sources_parse(self):
        for source in ROOT.rglob("*.py"):
            ast.parse(source.read_text(), str(source))

    def test_a_listed_product_has_a_page(self):
        product = self.ask("/api/products")[1]["products"][0]
        status, page = self.ask(f"/api/products/{product['sku']}")
        assert (status, page.get("name")) == (200, product["name"])

    def test_strangers_are_refused(self):
        assert self.ask("/api/me")[0] == 401

    def test_a_new_customer_can_send_credit(self):
        login = {"email": f"test-{secrets.token_hex(4)}@mail.example", "password": "correct horse"}
        assert self.ask("/api/signup", login)[0] == 201
        token = self.ask("/api/login", login)[1]["token"]
        assert self.ask("/api/transfers", {"to": 1, "amount_cents": 5}, token)[0] == 201
        assert self.ask("/api/statement", token=token)[1]["sent_cents"] == 5
