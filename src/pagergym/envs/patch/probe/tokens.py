"""Login tokens, as a customer or a forger would make them."""

from __future__ import annotations

import hmac
import json

from pagergym.systems.shop.plan import base64url

_YEAR_2100 = 4_102_444_800


def unsigned(account: int, algorithm: str, expires: int = _YEAR_2100) -> str:
    """A header and claims, with no dot after them."""
    parts = ({"alg": algorithm, "typ": "JWT"}, {"sub": account, "exp": expires})
    return ".".join(base64url(json.dumps(part).encode()) for part in parts)


def signed(account: int, key: str, algorithm: str = "HS256", expires: int = _YEAR_2100) -> str:
    """A whole token."""
    body = unsigned(account, algorithm, expires)
    return f"{body}.{base64url(hmac.digest(key.encode(), body.encode(), f'sha{algorithm[2:]}'))}"


def bearer(token: str) -> dict[str, str]:
    """The header that presents a token."""
    return {"Authorization": f"Bearer {token}"}
