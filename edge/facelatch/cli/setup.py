"""`facelatch setup`."""

import typer

from facelatch.cli.options import HomeOption, say


def setup(home: HomeOption = None) -> None:
    """Ask about camera, broker, pins, readers and PINs, and write or change the config."""
    from facelatch.cli.wizard import SetupWizard
    from facelatch.config import open_home
    from facelatch.home import SERVICE_HOME

    wizard = SetupWizard(open_home(home)[0])
    say("Enter accepts the answer in brackets. Nothing is written until the end.")
    wizard.conduct()
    if not typer.confirm(f"\nWrite {wizard.home.config}?", default=True):
        raise typer.Abort
    wizard.save()
    if wizard.home.folder == SERVICE_HOME:
        say("Done. Next: sudo facelatch doctor, then sudo systemctl restart facelatch")
    else:
        say("Done. Next: facelatch doctor, then facelatch run")
