"""What the hub keeps. Read these freely; change them only through a service."""

from facelatch_hub.models.accounts import Account, AuditEntry, Role, SecondFactor, Token
from facelatch_hub.models.commands import Command, EnrolmentSession
from facelatch_hub.models.doors import Board, Door, Listener, ModelRelease, Site
from facelatch_hub.models.events import Alert, Delivery, Event, Journal, WebhookCursor
from facelatch_hub.models.office import ColumnMapping, Mute, Recipient, ReportSchedule
from facelatch_hub.models.passage import Area, Presence, Sides
from facelatch_hub.models.people import Card, Erasure, Face, Group, ListEntry, Person
from facelatch_hub.models.self_enrolment import (
    ConsentText,
    Look,
    MemberLink,
    MemberMail,
    SelfEnrolment,
)
from facelatch_hub.models.sync import (
    Assignment,
    Confirmation,
    Discrepancy,
    LostErasure,
    Restriction,
    Revision,
    SiteLockdown,
    Withdrawal,
)

__all__ = [
    "Account",
    "Alert",
    "Area",
    "Assignment",
    "AuditEntry",
    "Board",
    "Card",
    "ColumnMapping",
    "Command",
    "Confirmation",
    "ConsentText",
    "Delivery",
    "Discrepancy",
    "Door",
    "EnrolmentSession",
    "Erasure",
    "Event",
    "Face",
    "Group",
    "Journal",
    "ListEntry",
    "Listener",
    "Look",
    "LostErasure",
    "MemberLink",
    "MemberMail",
    "ModelRelease",
    "Mute",
    "Person",
    "Presence",
    "Recipient",
    "ReportSchedule",
    "Restriction",
    "Revision",
    "Role",
    "SecondFactor",
    "SelfEnrolment",
    "Sides",
    "Site",
    "SiteLockdown",
    "Token",
    "WebhookCursor",
    "Withdrawal",
]
