"""DKIM keys that a seed fixes. A library would draw them from the system's own randomness."""

from __future__ import annotations

import base64
import math
import random
from dataclasses import dataclass

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

_EXPONENT = 65537
_SMALL_FACTORS = math.factorial(1000)


@dataclass(frozen=True)
class SigningKey:
    """An RSA key of 1,024 bits, which fits one DNS string."""

    selector: str
    pem: str
    public: str
    """In base64."""

    @classmethod
    def draw(cls, rng: random.Random, selector: str) -> SigningKey:
        p, q = _prime(rng), _prime(rng)
        d = pow(_EXPONENT, -1, (p - 1) * (q - 1))
        shortcuts = (rsa.rsa_crt_dmp1(d, p), rsa.rsa_crt_dmq1(d, q), rsa.rsa_crt_iqmp(p, q))
        numbers = rsa.RSAPrivateNumbers(p, q, d, *shortcuts, rsa.RSAPublicNumbers(_EXPONENT, p * q))
        key = numbers.private_key(unsafe_skip_rsa_key_validation=True)
        pem = key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        public = key.public_key().public_bytes(
            serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        return cls(selector, pem.decode(), base64.b64encode(public).decode())

    @property
    def record(self) -> str:
        """The text of its DNS record."""
        return f"v=DKIM1; k=rsa; p={self.public}"


def _prime(rng: random.Random) -> int:
    while True:
        n = rng.getrandbits(512) | 3 << 510 | 1
        if math.gcd(n, _SMALL_FACTORS) == 1 and n % _EXPONENT != 1 and pow(2, n - 1, n) == 1:
            return n
