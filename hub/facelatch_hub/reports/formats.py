"""A report as CSV, or as one page that prints well and loads nothing."""

import base64
import hashlib
from collections.abc import Iterator

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.template.loader import render_to_string
from django.utils import timezone

from facelatch_hub.common import exporting
from facelatch_hub.common.authorisation import Actor
from facelatch_hub.reports.report import Report

_STYLE = (
    "body{margin:2rem;color:#111;background:#fff;font:10pt/1.4 system-ui,sans-serif}"
    "h1{margin:0;font-size:16pt}p{margin:.3rem 0}"
    "table{width:100%;margin-top:1rem;border-collapse:collapse}tr{break-inside:avoid}"
    "th,td{padding:.3rem .8rem .3rem 0;border-bottom:1px solid #bbb;text-align:left;"
    "vertical-align:top}th{border-color:#111}@media print{body{margin:0}}"
)
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
_POLICY = f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; frame-ancestors 'none'"


def dateline(report: Report) -> str:
    made = f"{timezone.localtime(report.made):%F %H:%M}"
    return f"Made {made}. Times are in {timezone.get_current_timezone_name()}."


def as_csv(report: Report) -> Iterator[str]:
    return exporting.as_csv(report.columns, report.rows)


def as_page(report: Report) -> str:
    context = {"report": report, "dateline": dateline(report), "style": _STYLE}
    return render_to_string("report.html", context)


def file_name(report: Report, suffix: str) -> str:
    return f"{report.name}-{timezone.localdate(report.made)}.{suffix}"


def exported(actor: Actor, report: Report, form: str) -> HttpResponseBase:
    """`form` is csv or html."""
    actor.record("report_exported", report.name)
    if form == "html":
        return HttpResponse(as_page(report), headers={"Content-Security-Policy": _POLICY})
    attachment = f'attachment; filename="{file_name(report, "csv")}"'
    headers = {"Content-Type": "text/csv; charset=utf-8", "Content-Disposition": attachment}
    return StreamingHttpResponse(as_csv(report), headers=headers)
