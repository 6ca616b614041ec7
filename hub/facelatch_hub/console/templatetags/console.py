"""Filters and tags. None of them marks anyone's text as safe."""

from datetime import datetime

from django import template
from django.templatetags.static import static
from django.utils import dateformat, timezone
from django.utils.html import format_html

from facelatch_hub.common import formatting
from facelatch_hub.console import in_force, standing, words
from facelatch_hub.events import audit
from facelatch_hub.reports import recognition

register = template.Library()
register.filter("sentence", formatting.sentence)
register.filter("door_words", words.plain)
register.filter("in_words", formatting.in_words)
register.filter("label", words.label)
register.filter("old_and_new", formatting.old_and_new)
register.filter("described", audit.described)
register.filter("duration", formatting.duration)
register.filter("hours", formatting.spans)
register.filter("event_words", words.of_event)
register.filter("advice", recognition.advice)
register.filter("alert_words", words.of_alert)
register.filter("door_standing", standing.of_door)
register.filter("who_ordered", in_force.who_ordered)
register.filter("door_notes", standing.notes_on)
register.filter("person_standing", standing.of_person)


@register.simple_tag
def icon(name: str) -> str:
    sprite = static("icons.svg")
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name
    )


@register.filter
def pill(told: words.Told) -> str:
    return format_html('<span class="pill {}">{}</span>', told.tone, told.headline)


@register.filter
def moment(time: datetime | None) -> str:
    if time is None:
        return "Never"
    local, today = timezone.localtime(time), timezone.localdate()
    date = dateformat.format(local, "j M" if local.year == today.year else "j M Y")
    day = {0: "Today", 1: "Yesterday"}.get((today - local.date()).days, date)
    exact = local.isoformat(" ", "seconds")
    return format_html('<time datetime="{0}" title="{0}">{1} {2}</time>', exact, day, exact[11:16])


@register.filter
def number(value: int) -> str:
    return f"{value:,}"


@register.filter
def initials(name: str) -> str:
    parts = [part for part in name.replace("-", " ").split() if part[0].isalnum()]
    return "".join(part[0] for part in parts[:1] + parts[1:][-1:]).upper()
