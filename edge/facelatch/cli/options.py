"""What all commands share: the `--home` option, and a terminal on which text stays text."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from rich.console import Console
from rich.table import Table

from facelatch.errors import FacelatchError

if TYPE_CHECKING:
    from facelatch.control.gallery_client import GalleryClient

Item = TypeVar("Item")


def inherit_home(context: typer.Context, given: Path | None) -> Path | None:
    """`--home` may stand before the subcommand or after it."""
    context.meta["home"] = given = given or context.meta.get("home")
    return given


HomeOption = Annotated[
    Path | None,
    typer.Option(
        "--home",
        callback=inherit_home,
        metavar="FOLDER",
        help="The door's folder. By default FACELATCH_HOME, the service's, or your data folder.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="A name, or an id.")]
FromOption = Annotated[
    str | None, typer.Option(metavar="DATE", help="The first day, or such as '2027-03-01 14:00'.")
]
UntilOption = Annotated[
    str | None, typer.Option(metavar="DATE", help="The last day, or such as '2027-03-01 18:00'.")
]
FreezeOption = Annotated[
    str | None, typer.Option(metavar="FIRST..LAST", help="Refuse them on these days.")
]


@contextmanager
def open_gallery(home: Path | None) -> Iterator["GalleryClient"]:
    from facelatch.config import open_home
    from facelatch.control.gallery_client import GalleryClient

    with closing(GalleryClient(*open_home(home))) as client:
        yield client


def terminal() -> Console:
    """Markup is off: a name such as `[bold]` is only a name."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 10_000  # a pipe gets whole lines
    return console


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    table = Table(box=None, pad_edge=False, show_header=any(headings))
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*map(one_line, row))
    terminal().print(table)


def progress(items: Iterable[Item], doing: str, total: int | None = None) -> Iterable[Item]:
    """With a bar, where someone is watching."""
    from rich.progress import track

    console = terminal()
    if not console.is_terminal:
        return items
    return track(items, doing, total, console=console, transient=True)


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def one_line(text: object) -> str:
    """A file's name may hold line breaks and terminal escapes."""
    return "".join(
        repr(sign)[1:-1] if sign < " " or "\x7f" <= sign <= "\x9f" else sign for sign in str(text)
    )


def agreed(question: str) -> bool:
    try:
        return typer.confirm(one_line(question))
    except typer.Abort:
        say("")
        return False


def say(text: object) -> None:
    print(one_line(text), flush=True)


def complain(error: object, name: str = "facelatch") -> None:
    print(f"{name}: {one_line(error)}", file=sys.stderr, flush=True)


def new_app(purpose: str | None = None) -> typer.Typer:
    return typer.Typer(
        help=purpose,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # they would print local variables, and those hold faces
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run_app(app: typer.Typer, name: str) -> None:
    """Bad input ends the command with one line and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not be valid text
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name=name)
    except FacelatchError as error:
        complain(error, name)
        sys.exit(2)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        complain(f"{where}{error.strerror or error}", name)
        sys.exit(2)
