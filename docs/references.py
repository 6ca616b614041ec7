"""Writes the manual's tables of commands, settings and routes from the code: `make docs`.

A command's row comes from its help, and a route's from its function's name. A setting's comes from
the docstring beneath it, which also covers the keys just above it that have none.
"""

import ast
import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args, get_origin

from django.conf import settings
from pydantic import BaseModel
from typer.main import get_command

from facelatch.cli.main import app as door_app
from facelatch.config import Config
from facelatch_hub import boot
from facelatch_hub.cli.main import app as hub_app
from facelatch_hub.config import HubConfig
from facelatch_hub.home import HubHome
from facelatch_hub.keys import HubKeys

BEGIN, END = "<!-- `make docs` writes this from the code -->", "<!-- end -->"

Schema = dict[str, Any]


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join([f"| {' | '.join(headings)} |", "|---" * len(headings) + "|", *lines])


def code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def commands(command: Any, words: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each command beneath this one, by the words that call it."""
    beneath = getattr(command, "commands", {})
    if not beneath:
        yield " ".join(words), command
    for name, each in beneath.items():
        yield from commands(each, (*words, name))


def command_row(name: str, command: Any) -> list[str]:
    options = [each.opts[0] for each in command.params if each.param_type_name == "option"]
    arguments = [_argument(each) for each in command.params if each.param_type_name != "option"]
    purpose = re.split(r"(?<=\.)\s", command.help, maxsplit=1)[0]
    own = " ".join(f"`{option}`" for option in options if option != "--home")
    return [code([" ".join([name, *arguments])]), " ".join(purpose.split()), own]


def _argument(argument: Any) -> str:
    return str(argument.metavar or ("on|off" if argument.name == "switch" else argument.name))


def command_table(app: Any) -> str:
    rows = (command_row(*each) for each in commands(get_command(app)))
    return table(["Command", "What it does", "Options"], rows)


def meanings(model: type[BaseModel]) -> dict[str, str]:
    """The docstring beneath each key."""
    found = {}
    for base in model.__mro__[: model.__mro__.index(BaseModel)]:
        for key, text in pairwise(getattr(ast.parse(inspect.getsource(base)).body[0], "body", ())):
            if isinstance(key, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[ast.unparse(key.target)] = " ".join(ast.literal_eval(text.value).split())
    return found


def setting_rows(model: type[BaseModel]) -> Iterator[list[str]]:
    keys, meaning = model.model_json_schema()["properties"], meanings(model)
    group: list[str] = []
    for key in keys:
        if key == "v" or (key in sections(model) and not _is_pin(sections(model)[key])):
            continue
        group.append(key)
        if key in meaning:
            defaults = [_default(model, each, keys[each]) for each in group]
            default = defaults[0] if len(set(defaults)) == 1 else ", ".join(defaults)
            yield [code(group), default, meaning[key][:-1] + _allowed(keys[key], len(group)) + "."]
            group = []
            if key in sections(model):
                yield from setting_rows(sections(model)[key])
    if group:
        raise ValueError(f"give {model.__name__}.{group[-1]} a docstring, for the manual")


def _is_pin(model: type[BaseModel]) -> bool:
    """Its keys are written inline, and are the same for every input."""
    return "active_level" in model.model_fields


def sections(model: type[BaseModel]) -> dict[str, type[BaseModel]]:
    return {
        key: kind
        for key, field in model.model_fields.items()
        for kind in get_args(field.annotation) or [field.annotation]
        if isinstance(kind, type) and not get_args(kind) and issubclass(kind, BaseModel)
    }


def _default(model: type[BaseModel], key: str, schema: Schema) -> str:
    if model.model_fields[key].is_required():
        return "required"
    default = schema.get("default")
    return "none" if default in (None, []) else code([json.dumps(default)])


def _allowed(schema: Schema, keys: int) -> str:
    """Its few choices, or the range of a number that has a row to itself."""
    kind = schema.get("anyOf", [schema])[0]
    if 0 < len(kind.get("enum", ())) <= 4:
        return f" ({code(map(json.dumps, kind['enum']))})"
    ranged = "maximum" in kind and keys == 1
    return f" ({kind['minimum']:g} to {kind['maximum']:g})" if ranged else ""


def setting_tables(model: type[BaseModel], notes: dict[str, str], name: str = "") -> Iterator[str]:
    if name:
        yield f"### `[{name}]`"
    if name in notes:
        yield notes[name]
    if name not in ("bench", "members") and (rows := list(setting_rows(model))):
        yield table(["Key", "Default", "Meaning"], rows)
    for key, section in sections(model).items():
        if not _is_pin(section):
            named = ".NAME" * (get_origin(model.model_fields[key].annotation) is dict)
            yield from setting_tables(section, notes, f"{name}.{key}{named}".lstrip("."))


DOOR_NOTES = {
    "mqtt": "Joining a hub writes this. Its files are read again at each connection.",
    "hub": "A hub can always send people, lock down, end a hold and make a setting stricter. These "
    "limits on the rest can be changed only at the door.",
    "lock": "Without this section the door opens nothing.",
    "bench": "This marks a [simulated door](bench.md), and takes the timings of `[lock]`.",
}
HUB_NOTES = {
    "web": "Beyond loopback the hub needs `hosts`, and a certificate or a proxy. A proxy must pass "
    "on `Host`, set `X-Forwarded-Proto` and allow bodies of 10 MB. Only behind one does the hub "
    "send HSTS, since that binds every port of the name.",
    "members": "This serves the [members' pages](enrolment.md) alone, and their links then lead "
    "here. It takes the keys of `[web]` but `own_certificate`, and its `port` is 8481. A proxy "
    "must set `X-Forwarded-For`.",
}


def route_table() -> str:
    if not settings.configured:
        config = HubConfig.model_validate({"broker": {"url": "mqtts://-"}})
        boot.boot(boot.Hub(HubHome(Path("none")), config, HubKeys.new()))
    from facelatch_hub.api.routes import api

    paths = api.get_openapi_schema(path_prefix="/")["paths"]
    return table(["Route", "What it does"], (_route_row(*each) for each in sorted(paths.items())))


def _route_row(path: str, methods: Schema) -> list[str]:
    told = (f"`{method.upper()}` {each['summary'].lower()}" for method, each in methods.items())
    return [code([path]), ", ".join(told)]


REFERENCES: dict[str, Callable[[], str]] = {
    "commands.md": lambda: command_table(door_app),
    "hub-commands.md": lambda: command_table(hub_app),
    "configuration.md": lambda: "\n\n".join(setting_tables(Config, DOOR_NOTES)),
    "hub-configuration.md": lambda: "\n\n".join(setting_tables(HubConfig, HUB_NOTES)),
    "api.md": route_table,
}


def current(page: Path) -> str:
    """The page as it should be."""
    text = page.read_text("utf-8")
    before, after = text[: text.index(BEGIN)], text[text.index(END) :]
    return f"{before}{BEGIN}\n\n{REFERENCES[page.name]()}\n\n{after}"


if __name__ == "__main__":
    for page in map(Path(__file__).with_name, REFERENCES):
        page.write_text(current(page), "utf-8")
