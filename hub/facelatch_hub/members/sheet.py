"""Invitations to print, each with its link as a QR code."""

from collections.abc import Iterable

import segno
from django.template.loader import render_to_string

from facelatch_hub.boot import current
from facelatch_hub.members.invitations import Invitation


def qr_code(link: str) -> str:
    """As SVG."""
    return segno.make(link, error="m").svg_inline(scale=4, light="#fff", title="The link")


def html(invitations: Iterable[Invitation]) -> str:
    """A whole page that needs no other file."""
    slips = [(each, qr_code(each.link)) for each in invitations if each.link]
    site = current().config.enrolment.site_name
    return render_to_string("invitations.html", {"slips": slips, "site": site})
