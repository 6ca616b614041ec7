"""A visitor's face is kept until just after their stay, and so moves or ends with it."""

from django.utils import timezone

from facelatch_hub.boot import current
from facelatch_hub.errors import Invalid
from facelatch_hub.people.person_details import Details

FACE_DAYS = 7  # beyond the length of their stay


def settled(before: Details | None, after: Details) -> Details:
    """A `retention_days` that this change gives stands. Joining the staff ends a visit."""
    was = before.valid_until if before and before.visitor else None
    if not (was or after.visitor):
        return after
    numbered = before and after.employee_number and not before.employee_number
    days, usual = after.retention_days, current().config.retention.face_days
    given = days != (before.retention_days if before else None)
    if was and (numbered or not (after.visitor and after.valid_until)):
        return after.model_copy(
            update={"visitor": False, "retention_days": days if given else None}
        )
    if after.valid_until is None:
        raise Invalid("valid_until: a visitor needs a last day", "valid_until")
    if given or was == after.valid_until:
        return after
    if was and days:
        moved = max(days + (after.valid_until - was).days, min(days, FACE_DAYS))
        return after.model_copy(update={"retention_days": min(moved, max(days, usual))})
    # From today, since they may be enrolled now and come later.
    stay = max(0, (after.valid_until - timezone.localdate()).days)
    return after.model_copy(update={"retention_days": min(stay + FACE_DAYS, usual)})
