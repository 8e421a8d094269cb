"""A model server on loopback, whose answers a test scripts."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()
TRICKLE = object()


@dataclass
class Answer:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def says(text=None, *calls, finish=None, usage=None, **fields):
    """A completion. Each call is a tool's name and its arguments, as a mapping or as raw text."""
    tool_calls = [
        {
            "id": f"id-{position}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
            },
        }
        for position, (name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": text, "tool_calls": tool_calls or None, **fields}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    usage = usage or {"prompt_tokens": 100, "completion_tokens": 10}
    return Answer({"choices": [choice], "usage": usage})


def fails(status, message="", **headers):
    return Answer({"error": {"message": message}}, status, headers)


class ModelServer(ThreadingHTTPServer):
    """Gives its answers in order, then the last for ever. One may be a function of the request."""

    def __init__(self, *answers):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers = list(answers)
        self.requests = []
        self.paths = []
        self.authorization = None
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        server.authorization = self.headers["Authorization"] or self.headers["X-Api-Key"]
        server.paths.append(self.path)
        answer = server.answers.pop(0) if len(server.answers) > 1 else server.answers[0]
        if callable(answer):
            answer = answer(request)
        if answer is HANG:
            server.closing.wait()
            return
        if answer is TRICKLE:
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                while not server.closing.wait(0.01):
                    self.wfile.write(b" ")
            return
        body = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        self.send_response(answer.status)
        headers = {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **answer.headers,
        }
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        with suppress(OSError):  # the client may have had enough
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
