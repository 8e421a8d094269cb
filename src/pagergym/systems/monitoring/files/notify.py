"""Runs in a jail: start Alertmanager, post the alerts on standard input, print what it decides."""

import http.client
import json
import subprocess
import sys
import time

HOST, PORT = "127.0.0.1", 9093


def call(method, query="", body=None):
    connection = http.client.HTTPConnection(HOST, PORT)
    connection.request(method, f"/api/v2/alerts{query}", body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    content = response.read().decode()
    connection.close()
    if response.status != 200:
        sys.exit(content)
    return content


def wait_until(server, condition):
    while server.poll() is None:
        try:
            if condition():
                return
        except ConnectionRefusedError:
            pass
        time.sleep(0.02)
    sys.exit("Alertmanager stopped.")


def post_and_settle(server, alerts, moment):
    """The inhibitor takes alerts in order, so once it mutes the sentinel it has seen them all."""
    sentinels = [{"replay_moment": moment, "replay_sentinel": role} for role in ("mutes", "muted")]
    entries = [
        {"labels": labels, "endsAt": "2999-01-01T00:00:00Z"} for labels in alerts + sentinels
    ]
    call("POST", body=json.dumps(entries))
    query = f"?active=false&filter=replay_moment%3D{moment}"
    wait_until(server, lambda: json.loads(call("GET", query)))


def main():
    server = subprocess.Popen(
        [
            "prometheus-alertmanager",
            "--config.file=alertmanager.yml",
            "--storage.path=/tmp/state",
            f"--web.listen-address={HOST}:{PORT}",
            "--cluster.listen-address=",
            "--log.level=error",
        ],
        stdin=subprocess.DEVNULL,
    )
    try:
        wait_until(server, lambda: call("GET"))
        # Alerts that arrive before the inhibitor has started reach it in any order.
        post_and_settle(server, [], "started")
        post_and_settle(server, json.load(sys.stdin), "posted")
        print(call("GET"))
    finally:
        server.kill()
        server.wait()


main()
