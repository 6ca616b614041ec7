"""`facelatch-hub alerts`."""

from typing import Annotated

import typer

from facelatch.cli.options import print_table, say
from facelatch_hub.cli.options import HomeOption, new_group, open_hub, when
from facelatch_hub.errors import HubError

app = new_group("Who hears of alerts; testing and muting them.")

Door = Annotated[str | None, typer.Option(help="The door, unless you give --all.")]
All = Annotated[bool, typer.Option("--all", help="The whole site.")]
Address = Annotated[str, typer.Argument(metavar="ADDRESS")]


@app.command("list")
def list_(home: HomeOption = None) -> None:
    """Show the alerts and mutes in force, and who is mailed."""
    open_hub(home)
    from facelatch_hub.alerts import alert_routing

    print_in_force()
    for severity in alert_routing.TOPICS:
        say(f"Mailed for {severity}: {', '.join(alert_routing.recipients(severity)) or 'nobody'}.")


@app.command()
def subscribe(
    address: Address,
    severities: Annotated[
        list[str] | None,
        typer.Option(
            "--severity",
            help="critical, warning, notice or bell. Repeat it; the default is all but bell.",
        ),
    ] = None,
    home: HomeOption = None,
) -> None:
    """Mail an address about alerts of these severities, or about the bell."""
    actor = open_hub(home)
    from facelatch_hub.alerts import alert_routing

    chosen = severities or alert_routing.SEVERITIES
    alert_routing.subscribe(actor, address, chosen)
    say(f"{address} is mailed for {', '.join(chosen)}.")


@app.command()
def unsubscribe(address: Address, home: HomeOption = None) -> None:
    """Stop mailing an address."""
    actor = open_hub(home)
    from facelatch_hub.alerts import alert_routing

    alert_routing.subscribe(actor, address, ())
    if address in alert_routing.recipients("critical"):
        raise HubError(f"{address} is in hub.toml: take it out of [alerts.email] to")
    say(f"{address} is not mailed.")


@app.command()
def test(
    severity: Annotated[str, typer.Option(help="critical, warning or notice.")] = "critical",
    home: HomeOption = None,
) -> None:
    """Send a test alert now, by mail and webhook."""
    actor = open_hub(home)
    from facelatch_hub.alerts import alert_routing

    say(f"Sent to {', '.join(alert_routing.send_test(actor, severity))}.")


@app.command()
def mute(
    length: Annotated[str, typer.Argument(metavar="LENGTH", help="Such as 30m or 2h.")],
    door: Door = None,
    everywhere: All = False,
    reason: Annotated[str, typer.Option(help="Why, for others to read.")] = "",
    home: HomeOption = None,
) -> None:
    """Send no alerts for a while. Duress and fire are still sent."""
    actor = open_hub(home)
    from facelatch_hub.alerts import alert_routing
    from facelatch_hub.common import times

    if (lasting := times.duration(length)) is None:
        raise HubError(f"{length} is not a length of time such as 30m or 2h")
    made = alert_routing.mute(actor, _where(door, everywhere), lasting, reason)
    say(f"Muted until {when(made.until)}. Whatever is still wrong then will be sent.")


@app.command()
def unmute(door: Door = None, everywhere: All = False, home: HomeOption = None) -> None:
    """End a mute early."""
    actor = open_hub(home)
    from facelatch_hub.alerts import alert_routing

    alert_routing.unmute(actor, _where(door, everywhere))
    print_in_force()
    if not alert_routing.mutes():
        say("Nothing is muted.")


def print_in_force() -> None:
    from facelatch_hub.alerts import alert_routing, alerts
    from facelatch_hub.doors import fleet

    rows = []
    for alert in fleet.open_alerts():
        change = alerts.as_change(alert)
        rows.append([when(alert.raised), change.severity, alert.kind, change.text])
    if rows:
        say("")
        print_table(["Since", "Severity", "Alert", "Detail"], rows)
    for each in alert_routing.mutes():
        where = f"at {each.door}" if each.door else "everywhere"
        why = f": {each.reason}" if each.reason else "."
        say(f"Alerts are muted {where} until {when(each.until)}, by {each.actor}{why}")


def _where(door: str | None, everywhere: bool) -> str | None:
    if (door is not None) == everywhere:
        raise HubError("give either --door or --all")
    return door


def webhooks(
    secret: Annotated[
        str | None, typer.Option(metavar="NAME", help="Print just this one's secret.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Show how each webhook in hub.toml stands, or its secret."""
    actor = open_hub(home)
    from facelatch_hub.alerts.webhooks import secret_of
    from facelatch_hub.boot import current
    from facelatch_hub.models import WebhookCursor

    named, cursors = current().config.webhooks, WebhookCursor.objects.in_bulk()
    if not named or (secret is not None and secret not in named):
        raise HubError(f"hub.toml has no [webhooks.{secret or 'NAME'}]: add it, with a url")
    if secret:
        print(secret_of(secret))
        actor.record("webhook_secret_shown", secret)
        return
    states = {name: each.failure or "working" for name, each in cursors.items()}
    rows = [
        [name, ", ".join(each.types), states.get(name, "it starts when the hub is restarted")]
        for name, each in named.items()
    ]
    print_table(["Webhook", "Types", "State"], rows)
