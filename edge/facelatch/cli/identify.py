"""`facelatch identify`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facelatch.cli.options import HomeOption, JsonOption, complain, open_gallery, say

if TYPE_CHECKING:
    from facelatch.gallery.store import Gallery
    from facelatch.matching.verdict import Verdict


def identify(
    captures: Annotated[
        list[str], typer.Argument(metavar="CAPTURE...", help="Folders, recordings or meshes.")
    ],
    as_json: JsonOption = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show the best candidates.")] = False,
    home: HomeOption = None,
) -> None:
    """Say who is in each capture, as the door would."""
    from facelatch.capture.frame import CaptureError
    from facelatch.capture.reader import read_capture
    from facelatch.control.template_loader import TemplateLoader

    all_read = True
    with open_gallery(home) as client:
        loader = TemplateLoader(client)
        for capture in captures:
            loader.refresh()
            try:
                verdict = loader.recognizer.identify(read_capture(Path(capture)))
            except CaptureError as error:
                complain(error)
                all_read = False
                continue
            report = {"capture": capture} | _report(verdict, client.gallery, explain)
            if as_json:
                print(json.dumps(report, ensure_ascii=False), flush=True)
            else:
                _tell(report, explain)
    if not all_read:
        raise typer.Exit(2)


def _report(verdict: "Verdict", gallery: "Gallery", explain: bool) -> dict[str, Any]:
    from facelatch.gallery.findings import finding_of

    report = finding_of(verdict, gallery)[0].model_dump()
    if explain:
        report["candidates"] = [
            {"person": person.name, "score": round(candidate.score, 4)}
            for candidate in verdict.candidates
            if (person := gallery.get(candidate.person_id))
        ]
    return report


def _tell(report: dict[str, Any], explain: bool) -> None:
    from facelatch.messages.log import Conditions

    who = f" {report['person']}" if report["person"] else ""
    score = "" if report["score"] is None else f"score {report['score']:.2f}, "
    details = f"{report['reason']}; {score}{report['ms']:.0f} ms"
    say(f"{report['capture']}: {report['outcome']}{who} ({details})")
    if explain and report["conditions"]:
        say(f"  {Conditions(**report['conditions'])}")
    for candidate in report.get("candidates", ()):
        say(f"  {candidate['score']:6.2f}  {candidate['person']}")
