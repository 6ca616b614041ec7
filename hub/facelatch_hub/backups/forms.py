"""A backup's passphrase."""

from typing import Any

from facelatch_hub.accounts.forms import ConfirmForm, password_field


class BackupForm(ConfirmForm):
    passphrase = password_field(
        "A passphrase for the file", "off", "Without it, the backup cannot be restored."
    )
    again = password_field("The passphrase again", "off")

    def clean(self) -> dict[str, Any]:
        self.require_same("passphrase", "again")
        return self.cleaned_data
