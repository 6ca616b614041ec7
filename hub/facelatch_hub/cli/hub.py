"""Making and running the hub."""

import socket
from pathlib import Path
from typing import Annotated, Any

import typer

from facelatch.cli.options import say
from facelatch_hub.cli.options import BrokerPasswordOption, HomeOption, open_hub, stop_signal
from facelatch_hub.errors import HubError

DatabaseOption = Annotated[
    str | None, typer.Option(metavar="URL", help="postgresql://USER:PASSWORD@HOST/NAME")
]


def init(
    host: Annotated[
        str | None,
        typer.Option(
            help="The name or address at which doors reach it. By default, its host name."
        ),
    ] = None,
    port: Annotated[int | None, typer.Option(help="The broker's port. By default, 8883.")] = None,
    broker: Annotated[
        str | None, typer.Option(metavar="URL", help="Use the site's own broker, at mqtts://HOST.")
    ] = None,
    ca_file: Annotated[
        Path | None, typer.Option(help="The authority of that broker's certificate.")
    ] = None,
    username: Annotated[
        str | None, typer.Option(help="The hub's user name, if that broker takes passwords.")
    ] = None,
    password_file: BrokerPasswordOption = None,
    database: DatabaseOption = None,
    timezone: Annotated[
        str | None, typer.Option(help="Such as Europe/Berlin: of the doors' hours, and of reports.")
    ] = None,
    web_port: Annotated[int, typer.Option(help="The port of the console and the API.")] = 8480,
    https: Annotated[
        bool, typer.Option("--https", help="Serve the console on the network, at --host.")
    ] = False,
    home: HomeOption = None,
) -> None:
    """Make keys, a certificate authority, the database and a Mosquitto configuration."""
    from facelatch.config import is_loopback, read_text
    from facelatch_hub import creation
    from facelatch_hub.home import SERVICE_HOME, HubHome

    if broker and (port or (host and not https)):
        raise HubError("--host and --port are for the hub's own broker: leave them out")
    host = host or socket.gethostname()
    address = f"[{host}]" if ":" in host else host
    section: dict[str, Any] = {"url": broker or f"mqtts://{address}:{port or 8883}"}
    if broker:
        section["managed"] = False
    elif ":" in host or is_loopback(host):
        section["listen"] = host.replace("localhost", "127.0.0.1") if is_loopback(host) else "::"
    for key, path in (("ca_file", ca_file), ("password_file", password_file)):
        if path:
            read_text(path)
            section[key] = str(path.absolute())
    if username:
        section["username"] = username
    zone = {None: "UTC", "UTC": "Etc/UTC"}.get(timezone, timezone)  # see `policy.UNCHOSEN_ZONE`
    web: dict[str, Any] = {"port": web_port}
    if https:
        listen = "::" if ":" in host else "0.0.0.0"
        listen = host.replace("localhost", "127.0.0.1") if is_loopback(host) else listen
        web |= {"listen": listen, "hosts": [address.lower()], "own_certificate": True}
    config = {"timezone": zone, "broker": section, "web": web}
    hub = creation.found(
        HubHome.locate(home), config | ({"database": {"url": database}} if database else {})
    )
    say(f"Made a hub in {hub.home.folder}. Doors will connect to {hub.config.broker.url}.")
    if hub.mqtt.cert_file and broker:
        say(f"Have your broker trust {hub.home.authority} for clients, and read its ACL from")
        say(f"{hub.home.broker_acl}, again whenever a door is added or revoked.")
    if hub.home.folder != SERVICE_HOME:
        say("Next: `facelatch-hub serve`, and `facelatch-hub add-door NAME`.")
        say("For the console: `facelatch-hub accounts invite NAME --role administrator`.")


def serve(
    broker: Annotated[
        bool, typer.Option("--broker/--no-broker", help="Run the hub's own Mosquitto too.")
    ] = True,
    home: HomeOption = None,
) -> None:
    """Run the hub: its broker, its web server and a worker."""
    _run(home, web=True, broker=broker)


def worker(home: HomeOption = None) -> None:
    """Run one more worker, to share the load. It needs PostgreSQL."""
    from facelatch_hub.home import HubHome

    config = HubHome.locate(home).read_config()
    if not config.database.url or config.broker.version != "5":
        raise HubError("workers share their load through PostgreSQL and MQTT 5: see hub.toml")
    _run(home, web=False, broker=False)


def check(
    deploy: Annotated[bool, typer.Option("--deploy", help="Check its security too.")] = False,
    home: HomeOption = None,
) -> None:
    """Run Django's checks on this hub's settings."""
    open_hub(home)
    from django.core.management import CommandError, call_command

    from facelatch_hub.boot import current

    try:
        call_command("check", deploy=deploy, fail_level="WARNING")
    except CommandError as error:
        raise HubError(" ".join(str(error).split())) from None
    if deploy and not current().config.web.secure:
        say("It listens on loopback alone, so the checks for HTTPS are silenced.")


def schemas(folder: Annotated[Path, typer.Argument(metavar="FOLDER")]) -> None:
    """Write a JSON Schema for every MQTT message."""
    from facelatch_hub.schemas import schemas as generate

    folder.mkdir(parents=True, exist_ok=True)
    for name, text in generate().items():
        (folder / name).write_text(text, "utf-8")


def _run(home: Path | None, *, web: bool, broker: bool) -> None:
    from facelatch_hub.server.web_process import start_logging

    stopping = stop_signal()
    start_logging()
    open_hub(home, even_on_trial=True)
    from facelatch_hub.server import serving

    serving.serve(stopping, web=web, broker=broker)
