"""Downloading a backup."""

import tempfile
from pathlib import Path

from django.contrib import messages
from django.http import FileResponse, HttpResponseBase
from django.utils import timezone

from facelatch.errors import FacelatchError
from facelatch_hub.backups import backup
from facelatch_hub.backups.forms import BackupForm
from facelatch_hub.boot import current
from facelatch_hub.common import times
from facelatch_hub.console.listing import Item, Listing, listed, to_site
from facelatch_hub.console.pages import Request, check_password, page
from facelatch_hub.errors import Invalid
from facelatch_hub.models import AuditEntry, Role


@page(Role.ADMINISTRATOR)
def download(request: Request) -> HttpResponseBase:
    form = BackupForm.of(request)
    if form.is_valid():
        with (
            form.taking_refusals(),
            tempfile.TemporaryDirectory(dir=current().home.folder) as folder,
        ):
            check_password(request, form.cleaned_data["current"])
            path = Path(folder) / f"facelatch-{timezone.localdate()}.backup"
            try:
                backup.create(request.actor, path, form.cleaned_data["passphrase"])
            except FacelatchError as error:
                raise Invalid(str(error), "passphrase") from None
            messages.success(request, f"{path.name} is in your browser's downloads.")
            response = FileResponse(path.open("rb"), as_attachment=True)  # it outlasts its folder
            response.set_cookie("facelatch_downloaded", "1", max_age=60, samesite="Strict")
            return response
    latest = AuditEntry.objects.filter(action="backup_made").order_by("-pk")[:3]
    items = [Item(f"Made {times.local(each.time)[:16]}", f"By {each.actor}") for each in latest]
    about = (
        "It holds every face and the hub's keys, so keep it safe. Your installer can restore it."
    )
    listing = Listing("Backup", about, items, "None has been made yet.", back=to_site())
    return listed(request, listing, form, "Download a backup")
