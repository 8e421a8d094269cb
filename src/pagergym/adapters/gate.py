"""Who may call a server of ours, and with how much."""

from __future__ import annotations

import hmac
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket

from pagergym.adapters.wire import MAX_MESSAGE_BYTES, TOKEN_VARIABLE, is_loopback


@dataclass
class Gate:
    """Lets in the holders of the token, or without one, programs on this machine."""

    app: ASGIApp
    token: str | None = None
    origins: Collection[str] = ()
    """The web pages that may call, such as `https://example.org`."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        if refusal is None:
            await self.app(scope, receive, send)
            return
        response = JSONResponse({"detail": refusal[1]}, refusal[0])
        if scope["type"] == "websocket":
            await WebSocket(scope, receive, send).send_denial_response(response)
        else:
            await response(scope, receive, send)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if origin not in (None, f"http://{host}", f"https://{host}", *self.origins):
            return 403, "Pages of that origin may not call this server. See --allow-origin."
        if self.token is None:
            peer = (scope.get("client") or ("",))[0]
            if not (is_loopback(peer) and _names_loopback(host)):
                return 403, f"Without {TOKEN_VARIABLE}, this server answers on loopback only."
        elif scope["path"] != "/health":
            scheme, _, given = headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(given.strip().encode(), self.token.encode())
            if scheme.lower() != "bearer" or not matches:
                return 401, f"Send the server's {TOKEN_VARIABLE} as `Authorization: Bearer TOKEN`."
        if "transfer-encoding" in headers:
            return 411, "A request needs a Content-Length."
        if int(headers.get("content-length", 0)) > MAX_MESSAGE_BYTES:
            return 413, f"A request may have {MAX_MESSAGE_BYTES:,} bytes at most."
        return None


def _names_loopback(host_header: str) -> bool:
    """A page whose own name resolves to 127.0.0.1 would pass the check of its origin."""
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname)
    except ValueError:
        return False
