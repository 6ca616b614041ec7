"""What the hub keeps. Read these freely; change them only through a service."""

from facelatch_hub.models.accounts import Account, AuditEntry, Role, SecondFactor, Token
from facelatch_hub.models.commands import Command, EnrolmentSession
from facelatch_hub.models.doors import Board, Door, Listener, ModelRelease, Site
from facelatch_hub.models.events import Alert, Delivery, Event, Journal
from facelatch_hub.models.office import ColumnMapping, Mute, Recipient, ReportSchedule
from facelatch_hub.models.passage import Area, Presence, Sides
from facelatch_hub.models.people import Card, Erasure, Face, Group, Person
from facelatch_hub.models.sync import (
    Assignment,
    Confirmation,
    Discrepancy,
    LostErasure,
    Restriction,
    SiteLockdown,
    Stamp,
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
    "Delivery",
    "Discrepancy",
    "Door",
    "EnrolmentSession",
    "Erasure",
    "Event",
    "Face",
    "Group",
    "Journal",
    "Listener",
    "LostErasure",
    "ModelRelease",
    "Mute",
    "Person",
    "Presence",
    "Recipient",
    "ReportSchedule",
    "Restriction",
    "Role",
    "SecondFactor",
    "Sides",
    "Site",
    "SiteLockdown",
    "Stamp",
    "Token",
    "Withdrawal",
]
