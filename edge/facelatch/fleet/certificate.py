"""The door's TLS certificate renews itself, each time with a key that never leaves the door."""

import logging
from datetime import datetime, timedelta, timezone
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from facelatch.errors import FacelatchError
from facelatch.home import Home
from facelatch.messages.upkeep import Certificate, Renewal

log = logging.getLogger(__name__)

RENEW_WITHIN = timedelta(365)


def new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def key_pem(key: ec.EllipticCurvePrivateKey) -> str:
    plain = serialization.NoEncryption()
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, plain)
    return pem.decode()


def valid_until(pem: str) -> datetime:
    return x509.load_pem_x509_certificate(pem.encode()).not_valid_after_utc


def identity_file(home: Home) -> Path:
    """Certificate and key together, so that one rename replaces both."""
    return home.folder / "door.pem"


class Renewer:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._key: ec.EllipticCurvePrivateKey | None = None
        self.until: datetime | None = None  # None where the door logs in by password
        try:
            self.until = valid_until(home.read_secret(identity_file(home)))
        except (OSError, ValueError, FacelatchError):
            log.debug("there is no certificate from the hub to renew")

    @property
    def problem(self) -> str | None:
        if self.until is None or self.until > datetime.now(timezone.utc):
            return None
        return (
            f"the door's certificate ended on {self.until:%F}: if its clock is right, "
            "join it again with `facelatch-hub replace-door`"
        )

    def request(self) -> Renewal | None:
        if self.until is None or self.until - datetime.now(timezone.utc) > RENEW_WITHIN:
            return None
        self._key = self._key or new_key()
        draft = x509.CertificateSigningRequestBuilder().subject_name(x509.Name([]))
        request = draft.sign(self._key, hashes.SHA256())
        return Renewal(request=request.public_bytes(serialization.Encoding.PEM).decode())

    def accept(self, message: Certificate) -> bool:
        """One for any key but the one just made is a replay."""
        try:
            certificate = x509.load_pem_x509_certificate(message.pem.encode())
        except ValueError:
            raise FacelatchError("its certificate is damaged") from None
        if self._key is None or certificate.public_key() != self._key.public_key():
            return False
        self._home.write_secret(identity_file(self._home), message.pem + key_pem(self._key))
        self._key, self.until = None, certificate.not_valid_after_utc
        return True
