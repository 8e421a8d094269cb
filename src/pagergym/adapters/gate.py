"""Who may call a server of ours, and with how much."""

from __future__ import annotations

import hmac
import re
from collections.abc import Collection
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket

from pagergym.adapters.wire import MAX_MESSAGE_BYTES, TOKEN_VARIABLE, is_loopback

Refusal = tuple[int, str]
"""An HTTP status, and the reason."""

# Any port will do, since an SSH tunnel may change it.
_LOOPBACK = re.compile(r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)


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

    def _refusal(self, scope: Scope) -> Refusal | None:
        headers = Headers(scope=scope)
        if is_cross_origin(headers, self.origins):
            return 403, "Pages of that origin may not call this server. See --allow-origin."
        if self.token is None:
            peer = (scope.get("client") or ("",))[0]
            if not (is_loopback(peer) and names_loopback(headers)):
                return 403, f"Without {TOKEN_VARIABLE}, this server answers on loopback only."
        elif scope["path"] != "/health":
            scheme, _, given = headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(given.strip().encode(), self.token.encode())
            if scheme.lower() != "bearer" or not matches:
                return 401, f"Send the server's {TOKEN_VARIABLE} as `Authorization: Bearer TOKEN`."
        return refuse_length(headers, MAX_MESSAGE_BYTES)


def names_loopback(headers: Headers) -> bool:
    """A page whose own name resolves to 127.0.0.1 would pass the check of its origin."""
    return bool(_LOOPBACK.fullmatch(headers.get("host", "")))


def is_cross_origin(headers: Headers, allowed: Collection[str] = ()) -> bool:
    """Whether a page sent the request that is neither the server's own nor `allowed`."""
    host, origin = headers.get("host", ""), headers.get("origin")
    known = (f"http://{host}", f"https://{host}", *allowed)
    return origin is not None and origin.lower() not in map(str.lower, known)


def refuse_length(headers: Headers, limit: int) -> Refusal | None:
    """Refuse a body whose size is over `limit`, or is not known before it is read."""
    length = headers.get("content-length", "0")
    if not length.isdecimal() or "transfer-encoding" in headers:
        return 411, "A request needs a Content-Length."
    if len(length) > len(str(limit)) or int(length) > limit:
        return 413, f"A request may have {limit:,} bytes at most."
    return None
