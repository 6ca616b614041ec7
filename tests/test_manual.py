"""The manual's links lead somewhere, and its reference leaves nothing out."""

import re
import runpy
from pathlib import Path

import pytest
from typer.main import get_command

import hub_rig  # noqa: F401  (it sets Django up)
from facelatch.cli.main import app as door_app
from facelatch_hub.cli.main import app as hub_app
from facelatch_hub.config import HubConfig, parse_config
from facelatch_trainer.cli.main import app as trainer_app

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
APPS = {"facelatch": door_app, "facelatch-hub": hub_app, "facelatch-trainer": trainer_app}
PAGES = [page for folder in ("", "docs", "hw", "models") for page in (ROOT / folder).glob("*.md")]
GENERATOR = runpy.run_path(str(DOCS / "references.py"))
commands = GENERATOR["commands"]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield ((page.parent / path).resolve() if path else page), anchor


def examples(page):
    """The lines of its code blocks that call one of our programs, less their comments."""
    text = page.read_text("utf-8").replace("\\\n", "")
    code = "\n".join(re.findall(r"```.*?```", text, re.DOTALL))
    return re.findall(r"^(?:\$ )?(?:sudo )?(facelatch\S* [^#\n]*)", code, re.MULTILINE)


def test_every_link_and_anchor_resolves():
    dead = [
        f"{page.name}: {path.name}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert dead == []


def test_the_readme_leads_to_every_page():
    indexed = {path for path, _ in links(ROOT / "README.md")}
    assert set(PAGES) - indexed == {ROOT / "README.md"}


@pytest.mark.parametrize("page", GENERATOR["REFERENCES"])
def test_the_references_are_what_the_code_says(page):
    assert (DOCS / page).read_text("utf-8") == GENERATOR["current"](DOCS / page), "run `make docs`"


def test_the_page_on_refusals_explains_every_rule_that_refuses():
    files = "door/rules.py", "daemon/controller.py", "daemon/pin_pad.py"
    source = "".join((ROOT / "edge/facelatch" / file).read_text("utf-8") for file in files)
    words = r'(?:Ruling\(False,|refusal =|^[A-Z_]+ =) f?"([^"{:]+)[^"]*"(?:\)|$)'
    reasons = set(re.findall(words, source, re.MULTILINE)) - {"too late"}  # which is not logged
    page = (DOCS / "refusals.md").read_text("utf-8")
    assert reasons and [each for each in reasons if each.strip() not in page] == []


def test_the_manual_names_every_command_of_the_trainer():
    text = "".join((DOCS / page).read_text("utf-8") for page in ("training.md", "methods.md"))
    names = [name for name, _ in commands(get_command(trainer_app))]
    assert [name for name in names if not re.search(f"(`|trainer ){name}[ `]", text)] == []


@pytest.mark.parametrize("program", APPS)
def test_help_explains_every_command_and_option(program):
    bare = [
        f"{name} {each.name}"
        for name, command in commands(get_command(APPS[program]))
        for each in (command, *(one for one in command.params if one.param_type_name == "option"))
        if not each.help
    ]
    assert bare == []


def test_every_command_in_an_example_exists_with_its_options():
    known = {
        f"{program} {name}": {
            word for each in command.params for word in each.opts + each.secondary_opts
        }
        for program, app in APPS.items()
        for name, command in commands(get_command(app))
    }
    wrong = []
    for page in PAGES:
        for line in examples(page):
            words = line.split()
            options = known.get(" ".join(words[:3]), known.get(" ".join(words[:2])))
            used = {word for word in words if word.startswith("--")}
            if words[1:] != ["bench"] and (options is None or used - options):
                wrong.append(f"{page.name}: {line}")
    assert wrong == []


def test_the_hub_s_examples_are_valid_and_the_reference_names_every_key(tmp_path):
    """tests/runtime/test_config.py does the same for a door."""
    manual = (DOCS / "hub-configuration.md").read_text("utf-8")
    parse_config(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1], tmp_path / "hub.toml")
    sections = HubConfig.model_json_schema()["$defs"].values()
    keys = {key for section in sections for key in section["properties"]}
    assert {key for key in keys if not re.search(rf"`(\[\w+\.)?{key}\]?`", manual)} == set()
