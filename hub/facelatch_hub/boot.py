"""Opening a hub: Django is pointed at one home, once in a process, before any model is imported."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dj_database_url
import django
from django.conf import settings

from facelatch.config import MqttSettings
from facelatch_hub import settings as common
from facelatch_hub.config import HubConfig, WebSettings
from facelatch_hub.home import HubHome
from facelatch_hub.keys import HubKeys

BUSY_WAIT_S = 60


@dataclass(frozen=True)
class Hub:
    home: HubHome
    config: HubConfig
    keys: HubKeys

    @classmethod
    def read(cls, given: Path | None) -> "Hub":
        home = HubHome.locate(given)
        config = home.read_config()
        return cls(home, config, HubKeys.read(home.key_file(config)))

    @property
    def mqtt(self) -> MqttSettings:
        """How the hub itself reaches the broker."""
        broker = self.config.broker
        theirs = broker.as_doors_see_it()
        ours: dict[str, Any] = {}
        if broker.managed:
            ours["ca_file"] = self.home.authority
        if theirs.tls and not broker.username:
            ours["cert_file"] = self.home.identity
        if broker.managed and broker.listen in ("0.0.0.0", "::"):  # needs no name server
            ours["url"] = f"mqtts://localhost:{theirs.port}"
        return theirs.model_copy(update=ours)


def current() -> Hub:
    hub: Hub = getattr(settings, "HUB")  # noqa: B009 (the type checker knows only `settings.py`)
    return hub


def boot(hub: Hub) -> None:
    chosen = {name: getattr(common, name) for name in dir(common) if name.isupper()}
    settings.configure(**chosen | settings_of(hub))
    django.setup()


def settings_of(hub: Hub) -> dict[str, Any]:
    web = hub.config.web
    return {
        "HUB": hub,
        "SECRET_KEY": hub.keys.web,
        "DATABASES": {"default": _database(hub)},
        "TIME_ZONE": hub.config.timezone,
        "ALLOWED_HOSTS": [*web.hosts, "localhost", "127.0.0.1", "[::1]"],
        "SECURE_PROXY_SSL_HEADER": ("HTTP_X_FORWARDED_PROTO", "https")
        if web.behind_proxy
        else None,
    } | _https(web)


def _https(web: WebSettings) -> dict[str, Any]:
    """Without TLS or a proxy the hub is on loopback, where the checks for HTTPS do not apply."""
    switches = "SESSION_COOKIE_SECURE", "CSRF_COOKIE_SECURE", "SECURE_SSL_REDIRECT"
    # HSTS binds every port of a name, such as Home Assistant's plain one beside ours. Our own
    # port speaks nothing but TLS, so only a proxy has a plain one to guard.
    hsts = dict.fromkeys(
        ("SECURE_HSTS_INCLUDE_SUBDOMAINS", "SECURE_HSTS_PRELOAD"), web.behind_proxy
    )
    unmet = [4] * (not web.behind_proxy) + [8, 12, 16] * (not web.secure)
    return (
        dict.fromkeys(switches, web.secure)
        | hsts
        | {
            "SECURE_HSTS_SECONDS": 365 * 24 * 3600 if web.behind_proxy else 0,
            "SECURE_REDIRECT_EXEMPT": ["^api/", "^metrics$"],  # a token has been sent by then
            "CSRF_TRUSTED_ORIGINS": [f"https://{host}" for host in web.hosts],
            "SILENCED_SYSTEM_CHECKS": [f"security.W{number:03}" for number in unmet],
        }
    )


def _database(hub: Hub) -> dict[str, Any]:
    if url := hub.config.database.url:
        parsed = dict(dj_database_url.parse(url, conn_max_age=600, conn_health_checks=True))
        options: Any = parsed.get("OPTIONS", {})
        return parsed | {
            "OPTIONS": {"connect_timeout": 10, **options},
            "DISABLE_SERVER_SIDE_CURSORS": True,  # behind PgBouncer, none outlasts its transaction
        }
    pragmas = "journal_mode = WAL", "synchronous = FULL", "secure_delete = ON", "temp_store = 2"
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": hub.home.database,
        "OPTIONS": {
            "timeout": BUSY_WAIT_S,
            "transaction_mode": "IMMEDIATE",  # a writer waits its turn instead of failing
            "init_command": ";".join(f"PRAGMA {pragma}" for pragma in pragmas),
        },
    }
