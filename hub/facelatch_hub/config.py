"""`hub.toml`: read once, checked here, and typed from then on."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field, ValidationError, field_validator, model_validator

from facelatch.config import HomePath, MqttSettings, explain, is_loopback, parse_toml
from facelatch.door.access import MAX_RETENTION_DAYS
from facelatch.door.cards import FormatName
from facelatch.door.settings import Settings

_HOST = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9-]{0,62}(\.[a-zA-Z0-9-]{1,63})*|\[[0-9a-f:]+]")
_DOTTED = r'[^\s@,;:<>"()\[\]\\.]+(\.[^\s@,;:<>"()\[\]\\.]+)*'
_EVENT_TYPE = r"^(decision(\.(granted|refused))?|door(\.[a-z_]+)?)$"
_MAILBOX = re.compile(rf"{_DOTTED}@({_DOTTED}|\[[\w.:]+])")


def known_zone(name: str) -> str:
    if name not in available_timezones():
        raise ValueError(f"{name!r} is not a time zone such as 'Europe/Berlin'")
    return name


def _an_address(text: str) -> str:
    return str(ipaddress.ip_address(text))


def is_mailbox(text: str) -> bool:
    """With nothing that a mail's header would take for syntax, or decode."""
    return text.isprintable() and "=?" not in text and bool(_MAILBOX.fullmatch(text))


def _a_mailbox(text: str) -> str:
    if not is_mailbox(text):
        shown = "".join(filter(str.isprintable, text))
        raise ValueError(f"'{shown}' is not an email address such as office@example.org")
    return text


def _a_secure_url(url: str) -> str:
    parts = urlsplit(url)
    local = parts.scheme == "http" and is_loopback(parts.hostname or "")
    if url and not (local or (parts.scheme == "https" and parts.hostname)):
        raise ValueError("write it as https://HOST/PATH; http:// is for loopback only")
    return url


Address = Annotated[str, AfterValidator(_an_address)]
SecureUrl = Annotated[str, AfterValidator(_a_secure_url)]
EmailAddress = Annotated[str, Field(max_length=254), AfterValidator(_a_mailbox)]
_WebhookName = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]


class BrokerSettings(Settings):
    url: str
    """As doors reach it. `mqtt://` is only for a site's own broker on loopback."""
    managed: bool = True  # `serve` runs Mosquitto; else it is the site's own broker
    listen: Address = "0.0.0.0"
    """Whether `serve` runs its own Mosquitto, and at which address."""
    version: Literal["5", "3.1.1"] = "5"
    """With `"3.1.1"` there can be only one worker."""
    ca_file: HomePath | None = None
    username: str | None = None
    password_file: HomePath | None = None
    """The authority of a site's own broker, and the hub's log-in there."""

    @model_validator(mode="after")
    def _a_door_would_accept_it(self) -> "BrokerSettings":
        parts = urlsplit(self.url)
        if parts.scheme == "mqtt" and (self.managed or not is_loopback(parts.hostname or "")):
            raise ValueError("use mqtts://, since mqtt:// would send names unencrypted")
        if self.managed and (self.ca_file or self.username):
            raise ValueError("ca_file and username are for a site's own broker: managed = false")
        try:
            self.as_doors_see_it()
        except ValidationError as error:
            raise ValueError(explain(error, MqttSettings)) from None
        return self

    def as_doors_see_it(self) -> MqttSettings:
        return MqttSettings(
            url=self.url,
            version=self.version,
            ca_file=self.ca_file,
            username=self.username,
            password_file=self.password_file,
        )


class DatabaseSettings(Settings):
    url: str | None = Field(None, repr=False)
    """`postgresql://USER:PASSWORD@HOST/NAME`, in place of SQLite. PgBouncer works. For another
    machine, add `?sslmode=verify-full`."""

    @field_validator("url")
    @classmethod
    def _is_postgresql(cls, url: str | None) -> str | None:
        if url and urlsplit(url).scheme not in ("postgres", "postgresql"):
            raise ValueError("write it as postgresql://USER:PASSWORD@HOST/NAME")
        return url


class WebSettings(Settings):
    listen: Address = "127.0.0.1"
    port: int = Field(8480, ge=1, le=65535)
    """Where the console and the API listen."""
    hosts: tuple[str, ...] = ()
    """The names by which browsers reach them."""
    cert_file: HomePath | None = None
    key_file: HomePath | None = None
    """Serve HTTPS with these PEM files."""
    own_certificate: bool = False
    """Serve HTTPS with a certificate from the hub's own authority instead."""
    behind_proxy: bool = False
    """A proxy on the same machine does the HTTPS."""

    @model_validator(mode="after")
    def _never_plain_on_a_network(self) -> "WebSettings":
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("cert_file and key_file go together")
        if self.own_certificate and (self.cert_file or not self.hosts):
            raise ValueError("own_certificate needs hosts, and takes the place of cert_file")
        for host in self.hosts if self.own_certificate else ():
            if not _HOST.fullmatch(host):
                raise ValueError(f"{host!r} is not a name or address, such as hub.example")
        if not is_loopback(self.listen) and not (self.secure and self.hosts):
            raise ValueError(
                "beyond loopback it needs hosts, and either own_certificate = true, "
                "cert_file and key_file, or behind_proxy = true"
            )
        return self

    @property
    def secure(self) -> bool:
        return self.behind_proxy or self.tls

    @property
    def tls(self) -> bool:
        return self.own_certificate or self.cert_file is not None

    @property
    def url(self) -> str:
        if self.behind_proxy and self.hosts:
            return f"https://{self.hosts[0]}"
        address = f"[{self.listen}]" if ":" in self.listen else self.listen
        host = self.hosts[0] if self.hosts else address
        return f"{'https' if self.tls else 'http'}://{host}:{self.port}"


class MemberSettings(WebSettings):
    """A second server, with the members' pages and nothing else."""

    port: int = Field(8481, ge=1, le=65535)

    @model_validator(mode="after")
    def _a_phone_would_open_it(self) -> "MemberSettings":
        if self.own_certificate:
            raise ValueError("phones do not trust own_certificate: use cert_file or behind_proxy")
        if self.secure and not self.hosts:
            raise ValueError("it needs hosts, of which the first goes into the links")
        return self


class EmailSettings(Settings):
    host: str
    port: int = Field(587, ge=1, le=65535)
    """Port 465 uses TLS from the start. Any other must offer STARTTLS, except on loopback."""
    sender: str = Field(pattern=r"^[^\s@]+@[^\s@]+$")
    to: tuple[Annotated[str, Field(pattern=r"^[^\s@]+@[^\s@]+$")], ...] = ()
    """Who sends, and who gets every alert."""
    username: str | None = None
    password_file: HomePath | None = None
    """The log-in. With OAuth, the file holds the client's secret."""
    token_url: SecureUrl | None = None
    client_id: str | None = None
    scope: str = "https://outlook.office365.com/.default"
    """For a log-in by OAuth."""

    @model_validator(mode="after")
    def _oauth_is_whole(self) -> "EmailSettings":
        if (self.token_url or self.client_id) and not (
            self.token_url and self.client_id and self.password_file
        ):
            raise ValueError("OAuth needs token_url, client_id and password_file together")
        return self


class AlertSettings(Settings):
    silent_s: float = Field(60, ge=1, le=86_400)
    """A door that has not reported for this long is `silent`."""
    stale_s: float = Field(300, ge=1, le=86_400)
    """A door that has been behind for this long is `stale`."""
    clock_s: float = Field(60, ge=1, le=86_400)
    """A door's clock may differ from the hub's by this much."""
    refusals: int = Field(5, ge=2, le=1000)
    refusals_within_s: float = Field(120, ge=1, le=86_400)
    """So many refusals at one door within this time raise `refusals`."""
    webhook: SecureUrl | None = Field(None, repr=False)
    """An `https://` address to which each alert is posted. A redirect counts as a failure."""
    email: EmailSettings | None = None


class WebhookSettings(Settings):
    url: SecureUrl = Field(min_length=1, max_length=2000, repr=False)
    """Where each decision and door event is [sent](api.md#webhooks)."""
    types: tuple[Annotated[str, Field(pattern=_EVENT_TYPE)], ...] = ("decision", "door")
    """Which of them: a whole kind, or such as `decision.refused` and `door.doorbell`."""
    secret_file: HomePath | None = None
    """It holds a `whsec_` secret, in place of the one that the hub makes."""


class CardSettings(Settings):
    formats: tuple[FormatName, ...] = ()
    """Besides those that the doors report. With neither, `h10301` is assumed."""


class EnrolmentSettings(Settings):
    site_name: str = Field("your building", min_length=1, max_length=100)
    """What members' pages and mail call the site."""
    visits: int = Field(3, ge=3, le=8)
    apart_hours: float = Field(16, gt=0, le=168)
    """So many visits, this far apart, must agree for an [enrolment by use](enrolment.md)."""
    spread_days: int = Field(4, ge=1, le=30)
    """They must be spread over this many days, so a shorter loan of a card enrols nobody."""
    days: int = Field(60, ge=1, le=365)
    """What is unfinished this long after they agreed is erased."""
    confirm: bool = False
    """An operator confirms each enrolment by use or by code."""


class RetentionSettings(Settings):
    face_days: int = Field(1095, ge=1, le=MAX_RETENTION_DAYS)
    """A face that is not used for this long is erased."""
    refused_days: int = Field(30, ge=0, le=365)
    """For this long, doors still know someone who is suspended or past their last day."""
    event_days: int = Field(365, ge=1, le=MAX_RETENTION_DAYS)
    """Events, commands and cleared alerts are deleted after this long."""


class StorageSettings(Settings):
    key_file: HomePath | None = None
    """In place of `hub.key`, to keep the keys apart from the database."""


class HubConfig(Settings):
    v: Literal[1] = 1
    timezone: Annotated[str, AfterValidator(known_zone)] = "UTC"
    """The site's. If left so, each door keeps its system's zone, so write `"Etc/UTC"` for real
    UTC."""
    broker: BrokerSettings
    database: DatabaseSettings = DatabaseSettings()
    web: WebSettings = WebSettings()
    members: MemberSettings | None = None
    enrolment: EnrolmentSettings = EnrolmentSettings()
    alerts: AlertSettings = AlertSettings()
    webhooks: dict[_WebhookName, WebhookSettings] = Field(default_factory=dict)
    cards: CardSettings = CardSettings()
    retention: RetentionSettings = RetentionSettings()
    storage: StorageSettings = StorageSettings()


def parse_config(text: str, path: Path) -> HubConfig:
    return parse_toml(HubConfig, text, path)
