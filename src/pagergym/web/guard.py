"""Keep other web sites out. The console has no login, so this is what protects it."""

from __future__ import annotations

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pagergym.adapters.gate import Refusal, is_cross_origin, names_loopback, refuse_length

MAX_BODY_BYTES = 8 * 2**20

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Guard:
    """Refuses other sites' requests, and tells the browser to isolate the console's pages."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
        app = self._app
        if scope["type"] == "http" and (refusal := _refusal(scope)):
            app = JSONResponse({"error": refusal[1]}, refusal[0])
        await app(scope, receive, send_with_headers)


def _refusal(scope: Scope) -> Refusal | None:
    headers = Headers(scope=scope)
    if not names_loopback(headers):
        return 403, "The console answers only at localhost or 127.0.0.1."
    reads = scope["method"] in ("GET", "HEAD")
    other_site = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    front_page = reads and scope["path"] == "/"  # a link may lead here; opening it changes nothing
    if is_cross_origin(headers) or (other_site and not front_page):
        return 403, "The console takes no requests from other web sites."
    if reads:
        return None
    # No form can send JSON, and another site's script must ask first, which is refused above.
    if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        return 415, "Send JSON, with Content-Type: application/json."
    return refuse_length(headers, MAX_BODY_BYTES)
