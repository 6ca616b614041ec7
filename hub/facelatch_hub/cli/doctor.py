"""`facelatch-hub doctor` and `authority`."""

import time
from datetime import datetime, timezone
from pathlib import Path
from typing import Annotated

import typer

from facelatch.cli.doctor import report
from facelatch.cli.options import JsonOption, say
from facelatch_hub.cli.options import HomeOption, open_hub
from facelatch_hub.cli.privileges import new_file


def doctor(
    wait: Annotated[
        int, typer.Option(min=0, metavar="SECONDS", help="First give the hub this long to start.")
    ] = 0,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Check the running hub's console, broker, worker and backups. Exits 1 if any fails."""
    # A hub that has only just started must not pass on the word of the one before it.
    since = datetime.now(timezone.utc) if wait else None
    open_hub(home, even_on_trial=True)
    from facelatch_hub.server.health import examine

    deadline_s, results = time.monotonic() + wait, list(examine(since))
    while any(each.state == "failed" for each in results) and time.monotonic() < deadline_s:
        time.sleep(1)
        results = list(examine(since))
    report(results, as_json)


def authority(
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write it here too.")] = None,
    home: HomeOption = None,
) -> None:
    """Say how to have a browser trust the console."""
    open_hub(home)
    from facelatch_hub.authority import fingerprints
    from facelatch_hub.boot import current
    from facelatch_hub.server.https import browsers_authority

    pem, web = browsers_authority(), current().config.web
    if out:
        with new_file(out) as draft:
            draft.write_text(pem, "ascii")
    say(f"Have each computer that uses the console trust {out or f'{web.url}/authority.crt'}")
    say(f"It vouches for {', '.join(web.hosts)} alone. First compare one of its fingerprints:")
    for name, digits in fingerprints(pem).items():
        say(f"  {name:8} {digits}")
    say("  Windows  open it, and install it under Trusted Root Certification Authorities")
    say("  macOS    open it in Keychain Access, and set it to Always Trust")
    say("  Linux    import it under Authorities, in the browser's certificate settings")
