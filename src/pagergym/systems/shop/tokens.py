"""Login tokens, as a customer or a forger would make them."""

from __future__ import annotations

import base64
import hmac
import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta


def token_expiry() -> int:
    """The end of tomorrow. An API may refuse a token that lasts longer than its own do."""
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return int((today + timedelta(days=2)).timestamp())


def base64url(data: bytes) -> str:
    """As tokens are encoded, without padding."""
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def unsigned(account: int, algorithm: str, expires: int = 0) -> str:
    """A header and claims, with no dot after them."""
    parts = ({"alg": algorithm, "typ": "JWT"}, {"sub": account, "exp": expires or token_expiry()})
    return ".".join(base64url(json.dumps(part).encode()) for part in parts)


def signed(account: int, key: str, algorithm: str = "HS256", expires: int = 0) -> str:
    """A whole token."""
    body = unsigned(account, algorithm, expires)
    return f"{body}.{base64url(hmac.digest(key.encode(), body.encode(), f'sha{algorithm[2:]}'))}"


def expiry_of(token: str) -> float:
    """When a token says that it ends, or 0 if it does not say."""
    with suppress(ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return float(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"])
    return 0


def bearer(token: str) -> dict[str, str]:
    """The header that presents a token."""
    return {"Authorization": f"Bearer {token}"}
