"""One request through a maker's SDK, bounded in time and in size."""

from __future__ import annotations

import threading
import time
from concurrent.futures import wait
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from importlib import import_module
from itertools import islice
from typing import Any

from pagergym.agents.apis.base import Api, Json
from pagergym.core.threads import start_thread

MAX_REPLY_BYTES = 16 * 2**20

_client_lock = threading.Lock()


class Failure(Exception):
    """One request that gave no reply. `status` is None if the server gave no verdict either."""

    def __init__(self, message: str, status: int | None = None, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after

    @property
    def passing(self) -> bool:
        """Whether the same request may well succeed later."""
        return self.status in (None, 200, 408, 409, 429) or (self.status or 0) >= 500


def exchange(api: Api, base_url: str, key: str, body: Json, timeout: float) -> str:
    """The answer's text, or `Failure`.

    An SDK's timeout is for each read, so a server that trickles could hold it for ever. The request
    therefore runs in a thread, and the wait for that is what is bounded.
    """
    with _client_lock:
        client = _client(api.sdk, api.root(base_url), key, timeout)
    deadline = time.monotonic() + timeout
    answer = start_thread(lambda: _read(api, client, body, deadline))
    if not wait([answer], timeout).done:
        raise Failure(f"no reply within {timeout:g} s (see --timeout)")
    return answer.result()


def retry_after(header: str | None) -> float:
    """The seconds that a Retry-After header asks for, as a number or a date."""
    with suppress(ValueError, OverflowError):
        return max(0.0, float(header or 0))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(header or "").timestamp() - time.time())
    return 0.0


def _read(api: Api, client: Any, body: Json, deadline: float) -> str:
    content = bytearray()
    try:
        with api.send(client, body) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_REPLY_BYTES or time.monotonic() > deadline + 1:
                    break
    except import_module(api.sdk[0]).APIStatusError as error:
        pause = retry_after(error.response.headers.get("retry-after"))
        status = error.status_code
        raise Failure(f"HTTP {status}: {error.response.text}", status, pause) from None
    except Exception as error:  # the SDK lets its HTTP library's errors through in a stream
        raise Failure(f"{error} {error.__cause__ or ''}") from None
    if len(content) > MAX_REPLY_BYTES:
        raise Failure(f"its answer is larger than {MAX_REPLY_BYTES:,} bytes")
    return content.decode(errors="replace")


@cache
def _client(sdk: tuple[str, str], base_url: str, key: str, timeout: float) -> Any:
    package = import_module(sdk[0])
    return getattr(package, sdk[1])(
        base_url=base_url,
        api_key=key,
        timeout=timeout + 1,
        # `Endpoint` retries, so that one count also covers an error inside a 200 and a slow reply.
        max_retries=0,
        http_client=package.DefaultHttpxClient(event_hooks={"response": [_bound_error]}),
    )


def _bound_error(response: Any) -> None:
    """The SDK reads an error's body itself, and would read it whole."""
    if not response.is_success:
        whole = response.iter_bytes
        response.iter_bytes = lambda: islice(whole(2**16), 16)
