"""`facelatch-hub backup` and `restore`."""

from typing import Annotated

import typer

from facelatch.cli.backup import File, PassphraseFile, ask_passphrase
from facelatch.cli.options import counted, say
from facelatch_hub.cli.options import HomeOption, open_hub, shell_user, when
from facelatch_hub.cli.privileges import new_file


def backup(
    file: File,
    keep: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="FILE is a folder: add a dated backup, and keep N."),
    ] = None,
    passphrase_file: PassphraseFile = None,
    home: HomeOption = None,
) -> None:
    """Write the whole hub, keys included, to one encrypted file. The hub may be running."""
    actor = open_hub(home)
    from facelatch_hub.backups import nightly
    from facelatch_hub.backups.backup import create

    if keep:
        file = nightly.add(actor, file, ask_passphrase(passphrase_file, twice=True), keep)
    else:
        with new_file(file) as draft:
            create(actor, draft, ask_passphrase(passphrase_file, twice=True))
    say(f"Backed up the hub to {file}.")


def restore(
    file: File,
    replace: Annotated[bool, typer.Option("--replace", help="Replace an existing hub.")] = False,
    database: Annotated[
        str | None, typer.Option(metavar="URL", help="Move to this database, or to `sqlite`.")
    ] = None,
    as_it_was: Annotated[
        bool, typer.Option("--as-it-was", help="Also undo what was restricted since the backup.")
    ] = False,
    passphrase_file: PassphraseFile = None,
    home: HomeOption = None,
) -> None:
    """Bring back a backup. What was restricted since then stays so."""
    from facelatch_hub import creation
    from facelatch_hub.home import HubHome

    passphrase, where = ask_passphrase(passphrase_file, twice=False), HubHome.locate(home)
    log = creation.restore(
        where,
        file,
        passphrase,
        shell_user(),
        replace=replace,
        database_url=database,
        as_it_was=as_it_was,
    )
    from facelatch_hub.models import Account, Door, Listener, Person, Token

    doors = Door.objects.exclude(board=None).count()
    people = counted(Person.objects.count(), "person", "people")
    say(f"Restored {people} and {counted(doors, 'door')}.")
    if log.known_until is None:
        say(
            f"{where.restrictions} is lost, so it is not known who or what was shut out after the "
            "backup. Doors will tell of the lockdowns, lost cards and erasures that reached them. "
            "Repeat any other removal, revocation or demotion."
        )
    else:
        changes = counted(log.later_entries, "later change")
        done = "None is kept" if as_it_was else "Whatever those restricted stays so"
        say(f"The log of restrictions ends at {when(log.known_until)}, with {changes}. {done}.")
    if log.damaged_lines:
        say(f"{counted(log.damaged_lines, 'line')} of that log cannot be read, and may be lost.")
    revived = [
        *(f"account {each}" for each in Account.objects.filter(is_active=True)),
        *(f"token {each.name}" for each in Token.objects.all()),
        *(f"listener {each.name}" for each in Listener.objects.all()),
    ]
    if revived:
        say(f"These work; revoke any that should not: {', '.join(revived)}.")
    say("Start the hub, and see who would regain access with `facelatch-hub review`.")
