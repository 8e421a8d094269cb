"""One site's certificate authority. The root's key never enters the host."""

from __future__ import annotations

import random
from datetime import UTC, datetime, timedelta
from functools import cached_property

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_SIGNS_CERTIFICATES = x509.KeyUsage(False, False, False, False, False, True, True, False, False)


class Authority:
    """Certificates and keys as PEM text. Dates are counted in days from now."""

    def __init__(self, seed: int, title: str, domain: str) -> None:
        self._seed, self._title, self.domain = seed, title, domain

    @cached_property
    def root(self) -> str:
        """The certificate that browsers trust."""
        return self._certificate("root", "root", days=(-900, 2700))

    @cached_property
    def issuer(self) -> str:
        """The certificate that signs the site's."""
        return self._certificate("issuer", "root", days=(-400, 1400))

    def server(self, days: tuple[float, float] = (-20, 70), domain: str | None = None) -> str:
        """A certificate for the site, or for another `domain`."""
        return self._certificate("server", "issuer", days, domain or self.domain)

    def key(self, holder: str) -> str:
        """The private key of `issuer`, of `server`, or of any other name."""
        form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8)
        return self._key(holder).private_bytes(*form, serialization.NoEncryption()).decode()

    def _rng(self, purpose: str) -> random.Random:
        return random.Random(f"{self._seed} {purpose}")

    def _key(self, holder: str) -> ec.EllipticCurvePrivateKey:
        number = self._rng(f"key of {holder}").getrandbits(250) + 1
        return ec.derive_private_key(number, ec.SECP256R1())

    def _certificate(
        self, holder: str, signer: str, days: tuple[float, float], domain: str = ""
    ) -> str:
        def name(text: str) -> x509.Name:
            return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])

        key, signing_key, now = self._key(holder).public_key(), self._key(signer), datetime.now(UTC)
        signed_by = x509.AuthorityKeyIdentifier.from_issuer_public_key(signing_key.public_key())
        builder = (
            x509.CertificateBuilder()
            .subject_name(name(domain or f"{self._title} {holder} CA"))
            .issuer_name(name(f"{self._title} {signer} CA"))
            .public_key(key)
            .serial_number(self._rng(f"serial of {holder} {days}").getrandbits(64) + 1)
            .not_valid_before(now + timedelta(days=days[0]))
            .not_valid_after(now + timedelta(days=days[1]))
            .add_extension(x509.BasicConstraints(ca=not domain, path_length=None), critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
            .add_extension(signed_by, critical=False)
        )
        if domain:
            usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
            names = x509.SubjectAlternativeName([x509.DNSName(domain)])
            builder = builder.add_extension(names, False).add_extension(usage, False)
        else:
            builder = builder.add_extension(_SIGNS_CERTIFICATES, critical=True)
        signed = builder.sign(signing_key, hashes.SHA256())
        return signed.public_bytes(serialization.Encoding.PEM).decode()
