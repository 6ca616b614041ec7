"""`facelatch people check`: how well this door can tell its own people apart."""

from facelatch.cli.options import HomeOption, counted, open_gallery, print_table, progress, say

_BAR = 24
_STEP, _HIGHEST = 0.2, 2.0


def check(home: HomeOption = None) -> None:
    """Show how alike the enrolled score, who looks alike, and which enrolments are weak."""
    from facelatch.control.template_loader import TemplateLoader
    from facelatch.doctor.likeness import examine

    with open_gallery(home) as client:
        loader = TemplateLoader(client)
        loader.refresh()
        names = {person.id: person.name for person in client.gallery.people()}
    recognizer = loader.recognizer
    if not recognizer.templates:
        say("No face is enrolled. Start with `facelatch enroll NAME`.")
        return
    found = examine(recognizer, progress(list(recognizer.templates), "Comparing"))

    say(f"{counted(len(recognizer.templates), 'person', 'people')} enrolled.")
    say(f"Threshold: {recognizer.threshold:.2f}")
    print()
    _print_histograms(found.others, found.own)

    print()
    say("Look-alikes:" if found.look_alikes else "No two people look alike.")
    for pair, share in sorted(found.look_alikes.items(), key=lambda item: -item[1]):
        who = " and ".join(sorted(names.get(one, one) for one in pair))
        say(f"  {who}: {share:.0%} of the threshold")
    say(
        "Weak enrolments (renew with `enroll NAME --replace`):"
        if found.weak
        else "No enrolment is weak."
    )
    for person_id, weakness in found.weak.items():
        say(f"  {names.get(person_id, person_id)}: {weakness}")


def _print_histograms(others: list[float], own: list[float]) -> None:
    import numpy as np

    edges = np.arange(0, _HIGHEST + _STEP / 2, _STEP)
    columns = []
    for scores in (others, own):
        counts = np.histogram(np.clip(scores, 0, _HIGHEST), edges)[0]
        bars = np.ceil(_BAR * counts / counts.max(initial=1)).astype(int)
        columns.append(
            [f"{'#' * bar} {n}" if n else "" for bar, n in zip(bars, counts, strict=True)]
        )
    bands = [f"{low:4.0%} to {low + _STEP:4.0%}" for low in edges[:-1]]
    bands[0], bands[-1] = f"  under {_STEP:4.0%}", f"   over {edges[-2]:4.0%}"
    print_table(
        ["Of threshold", "Against the most alike others", "A view against its owner's rest"],
        [list(row) for row in zip(bands, *columns, strict=True)],
    )
