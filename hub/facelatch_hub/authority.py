"""The site's certificate authority."""

import ipaddress
import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from facelatch.fleet.certificate import RENEW_WITHIN, key_pem, new_key, valid_until
from facelatch_hub.errors import HubError

AUTHORITY_DAYS = 40 * 365
VALID_DAYS = 2 * 365
# A board with no clock battery boots into the past, and must still accept the broker.
VALID_FROM = datetime(1970, 1, 2, tzinfo=timezone.utc)


class Authority:
    """A PEM file's `identity` is a certificate followed by its key."""

    def __init__(self, identity: str) -> None:
        key = serialization.load_pem_private_key(identity.encode(), None)
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        self._key = key
        self._certificate = x509.load_pem_x509_certificate(identity.encode())
        self.pem = _pem(self._certificate)

    @staticmethod
    def new_pem() -> str:
        key, name = new_key(), _name(f"Facelatch hub {secrets.token_hex(4)}")
        certificate = (
            _draft(name, key.public_key(), AUTHORITY_DAYS)
            .issuer_name(name)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(_usage(authority=True), critical=True)
            .sign(key, hashes.SHA256())
        )
        return _pem(certificate) + key_pem(key)

    def identity(self, name: str, days: int = VALID_DAYS, hosts: Sequence[str] = ()) -> str:
        """A client's, or with `hosts` a server's. Neither can pose as the other."""
        key = new_key()
        return self._issue(name, key.public_key(), days, hosts) + key_pem(key)

    def console_identity(self, hosts: Sequence[str]) -> str:
        """Apple's browsers refuse one that lasts over 825 days, so it cannot begin in 1970."""
        key, since = new_key(), datetime.now(timezone.utc) - timedelta(days=7)
        return self._issue("console", key.public_key(), VALID_DAYS, hosts, since) + key_pem(key)

    def confined_to(self, hosts: Sequence[str]) -> str:
        """This authority for a browser to trust, with no power to vouch for any other site."""
        name = self._certificate.subject
        return _pem(
            _draft(name, self._key.public_key(), AUTHORITY_DAYS)
            .issuer_name(name)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(_usage(authority=True), critical=True)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
            .add_extension(_constraints(hosts), critical=True)
            .sign(self._key, hashes.SHA256())
        )

    def is_confined_to(self, pem: str, hosts: Sequence[str]) -> bool:
        try:
            certificate = x509.load_pem_x509_certificate(pem.encode())
        except ValueError:
            return False
        ours = certificate.subject == self._certificate.subject
        return ours and _constraints(hosts) in [each.value for each in certificate.extensions]

    def keeps(self, identity: str, hosts: Sequence[str]) -> bool:
        """Whether this is ours, for exactly these hosts, and not yet due for renewal."""
        now = datetime.now(timezone.utc)
        return self.issued(identity, hosts) and valid_until(identity) - now >= RENEW_WITHIN

    def renew(self, name: str, request_pem: str) -> str:
        """Only the key is taken from the request: the name is ours to give."""
        try:
            request = x509.load_pem_x509_csr(request_pem.encode())
            key = request.public_key()
        except ValueError:
            raise HubError("its certificate request is damaged") from None
        if not (request.is_signature_valid and isinstance(key, ec.EllipticCurvePublicKey)):
            raise HubError("its certificate request is not signed by its own EC key")
        return self._issue(name, key, VALID_DAYS, ())

    def issued(self, identity: str, hosts: Sequence[str]) -> bool:
        """Whether this is ours, and for exactly these hosts."""
        try:
            certificate = x509.load_pem_x509_certificate(identity.encode())
            serialization.load_pem_private_key(identity.encode(), None)
        except ValueError:
            return False
        values = [extension.value for extension in certificate.extensions]
        names = [each for v in values if isinstance(v, x509.SubjectAlternativeName) for each in v]
        return certificate.issuer == self._certificate.subject and names == _alternatives(hosts)

    def _issue(
        self,
        name: str,
        key: ec.EllipticCurvePublicKey,
        days: int,
        hosts: Sequence[str],
        since: datetime = VALID_FROM,
    ) -> str:
        purpose = ExtendedKeyUsageOID.SERVER_AUTH if hosts else ExtendedKeyUsageOID.CLIENT_AUTH
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        draft = (
            _draft(_name(name), key, days, since)
            .issuer_name(self._certificate.subject)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(_usage(authority=False), critical=True)
            .add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
            .add_extension(issuer, critical=False)
        )
        if hosts:
            draft = draft.add_extension(x509.SubjectAlternativeName(_alternatives(hosts)), False)
        return _pem(draft.sign(self._key, hashes.SHA256()))


def fingerprints(pem: str) -> dict[str, str]:
    """Windows shows only the second."""
    certificate = x509.load_pem_x509_certificate(pem.encode())
    kinds = {"SHA-256": hashes.SHA256(), "SHA-1": hashes.SHA1()}
    return {name: certificate.fingerprint(kind).hex(" ", 4) for name, kind in kinds.items()}


def _constraints(hosts: Sequence[str]) -> x509.NameConstraints:
    """A kind of name that is not listed would be unconstrained, so both kinds always are."""
    permitted: list[x509.GeneralName] = [
        x509.IPAddress(ipaddress.ip_network(name.value))
        if isinstance(name, x509.IPAddress)
        else name
        for name in _alternatives(list(dict.fromkeys([*hosts, "localhost", "127.0.0.1"])))
    ]
    return x509.NameConstraints(permitted, None)


def _draft(
    name: x509.Name, key: ec.EllipticCurvePublicKey, days: int, since: datetime = VALID_FROM
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .public_key(key)
        .serial_number(x509.random_serial_number())
        .not_valid_before(since)
        .not_valid_after(datetime.now(timezone.utc) + timedelta(days))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
    )


def _usage(*, authority: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=authority,
        crl_sign=authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _alternatives(hosts: Sequence[str]) -> list[x509.GeneralName]:
    def alternative(host: str) -> x509.GeneralName:
        try:
            return x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            return x509.DNSName(host.encode("idna").decode())

    return [alternative(host) for host in hosts]


def _pem(certificate: x509.Certificate) -> str:
    return certificate.public_bytes(serialization.Encoding.PEM).decode()
