"""`facelatch-hub accounts` and `tokens`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from facelatch.cli.options import print_table, say
from facelatch_hub.cli.options import HomeOption, new_group, open_hub, when
from facelatch_hub.errors import HubError

accounts = new_group("Who may log in.")
tokens = new_group("Which programs may use the REST API.")

Name = Annotated[str, typer.Argument(metavar="NAME")]
RoleOption = Annotated[str, typer.Option(help="viewer, auditor, operator or administrator.")]
PasswordFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Holds the password. Without it, you are asked.")
]


@accounts.command("list")
def list_accounts(home: HomeOption = None) -> None:
    """List the accounts."""
    open_hub(home)
    from facelatch_hub.models import Account

    rows = [
        [each.username, each.role if each.is_active else "disabled", when(each.last_login)]
        for each in Account.objects.order_by("username")
    ]
    print_table(["Account", "Role", "Last log-in"], rows)


@accounts.command("add")
def add_account(
    name: Name,
    role: RoleOption = "viewer",
    password_file: PasswordFile = None,
    home: HomeOption = None,
) -> None:
    """Add an account."""
    actor = open_hub(home)
    from facelatch_hub.accounts import accounts as service

    account = service.add(actor, name, role, _password(password_file))
    say(f"Added the {account.role} {account.username}.")


@accounts.command()
def invite(
    name: Name,
    role: RoleOption = "viewer",
    first: Annotated[
        bool, typer.Option("--first", help="Do nothing if an administrator can already log in.")
    ] = False,
    home: HomeOption = None,
) -> None:
    """Add an account, and print a one-time link with which its owner chooses a password."""
    actor = open_hub(home)
    from facelatch_hub.accounts import accounts as service
    from facelatch_hub.boot import current
    from facelatch_hub.console import one_time
    from facelatch_hub.models import Account, Role

    url = current().config.web.url
    in_charge = Account.objects.filter(role=Role.ADMINISTRATOR, is_active=True)
    if first and any(each.has_usable_password() for each in in_charge):
        say(f"The console is at {url}")
        return
    account = Account.objects.filter(username=name, role=role, is_active=True).first()
    if account and not account.has_usable_password():
        account = service.set_password(actor, name, None)  # which ends the link before
    else:
        account = service.add(actor, name, role, None)
    say(f"The {account.role} {account.username} chooses a password here, within a day:")
    say(f"{url}{one_time.path_for(account)}")


@accounts.command("set")
def set_account(
    name: Name,
    role: Annotated[
        str | None, typer.Option(help="viewer, auditor, operator or administrator.")
    ] = None,
    active: Annotated[
        bool | None, typer.Option("--enable/--disable", help="Whether it may log in.")
    ] = None,
    lost_phone: Annotated[
        bool, typer.Option("--no-second-factor", help="Turn it off, if the phone is lost.")
    ] = False,
    home: HomeOption = None,
) -> None:
    """Change an account's role, or disable it."""
    actor = open_hub(home)
    from facelatch_hub.accounts import accounts as service
    from facelatch_hub.accounts import second_factor

    account = service.change(actor, name, role, active)
    if lost_phone:
        second_factor.turn_off(actor, name)
    say(f"{name}: {account.role if account.is_active else 'disabled'}.")


@accounts.command()
def password(name: Name, password_file: PasswordFile = None, home: HomeOption = None) -> None:
    """Set an account's password."""
    actor = open_hub(home)
    from facelatch_hub.accounts import accounts as service

    service.set_password(actor, service.get(name).username, _password(password_file))
    say(f"{name} has a new password.")


@tokens.command("list")
def list_tokens(home: HomeOption = None) -> None:
    """List the tokens."""
    open_hub(home)
    from facelatch_hub.models import Token

    rows = [[each.name, each.role, when(each.created)] for each in Token.objects.order_by("name")]
    print_table(["Token", "Role", "Made"], rows)


@tokens.command("add")
def add_token(name: Name, role: RoleOption = "viewer", home: HomeOption = None) -> None:
    """Print a new token. It cannot be shown again."""
    actor = open_hub(home)
    from facelatch_hub.accounts import accounts as service

    print(service.add_token(actor, name, role))


@tokens.command()
def revoke(name: Name, home: HomeOption = None) -> None:
    """End a token."""
    actor = open_hub(home)
    from facelatch_hub.accounts import accounts as service

    service.revoke_token(actor, name)
    say(f"Revoked {name}.")


def _password(file: Path | None) -> str:
    from facelatch.config import read_text

    if file:
        return read_text(file).rstrip("\n")
    if not sys.stdin.isatty():
        raise HubError("give the password with --password-file")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
