"""Every address of the console."""

from django.urls import path

from facelatch_hub.access.views import groups, holidays
from facelatch_hub.accounts.views import accounts, second_factor, sessions, tokens
from facelatch_hub.alerts import views as alerts
from facelatch_hub.backups import views as backup
from facelatch_hub.console import site
from facelatch_hub.credentials.views import credentials, enrolment
from facelatch_hub.doors.views import areas, commands, doors, installing, rings, rollout, walk_test
from facelatch_hub.events import views as events
from facelatch_hub.imports.views import columns, importing
from facelatch_hub.members.views import staff
from facelatch_hub.people.views import erasing, people
from facelatch_hub.reports import views as reports
from facelatch_hub.sync import views as review

_ON, _OFF = {"active": True}, {"active": False}

urlpatterns = [
    path("", doors.overview, name="doors"),
    path("add-door", installing.add, name="add-door"),
    path("ringing", rings.ringing, name="ringing"),
    path("review", review.settle, name="review"),
    path("lockdown", commands.lockdown, _ON, name="lockdown"),
    path("lift-lockdown", commands.lockdown, _OFF, name="lift"),
    path("doors/<slug:name>", doors.door, name="door"),
    path("doors/<slug:name>/unlock", commands.unlock, name="unlock"),
    path("doors/<slug:name>/hold", commands.hold, name="hold"),
    path("doors/<slug:name>/end-hold", commands.end_hold, name="end-hold"),
    path("doors/<slug:name>/resume-hours", commands.resume_hours, name="resume-hours"),
    path("doors/<slug:name>/lockdown", commands.lockdown, _ON, name="door-lockdown"),
    path("doors/<slug:name>/lift-lockdown", commands.lockdown, _OFF, name="door-lift"),
    path("doors/<slug:name>/joining", installing.joining, name="joining"),
    path("doors/<slug:name>/settings", installing.settings, name="door-settings"),
    path("doors/<slug:name>/rules", installing.rules, name="door-rules"),
    path("doors/<slug:name>/walk-test", walk_test.follow, name="walk-test"),
    path("doors/<slug:name>/replace", installing.replace, name="replace"),
    path("doors/<slug:name>/revoke", installing.revoke, name="revoke"),
    path("people", people.listing, name="people"),
    path("people/add", people.add, name="add-person"),
    path("people/add-visitor", people.add, {"visitor": True}, name="add-visitor"),
    path("people/import", importing.upload, name="import"),
    path("people/import/accept", importing.accept, name="accept-import"),
    path("people/inside", areas.muster, name="muster"),
    path("people/invitations", staff.overview, name="invitations"),
    path("people/removals", erasing.unconfirmed, name="removals"),
    path("people/<uuid:person_id>", people.person, name="person"),
    path("people/<uuid:person_id>/edit", people.edit, name="edit-person"),
    path("people/<uuid:person_id>/export", people.export, name="export-person"),
    path("people/<uuid:person_id>/cards", credentials.listing, name="cards"),
    path(
        "people/<uuid:person_id>/cards/<str:card>/<slug:change>",
        credentials.change_card,
        name="change-card",
    ),
    path("people/<uuid:person_id>/read-card", credentials.read_card, name="read-card"),
    path(
        "people/<uuid:person_id>/read-card/<uuid:command_id>",
        credentials.card_reading,
        name="card-reading",
    ),
    path("people/<uuid:person_id>/pin", credentials.set_pin, name="pin"),
    path("people/<uuid:person_id>/pin/remove", credentials.remove_pin, name="remove-pin"),
    path("people/<uuid:person_id>/sign-out", areas.sign_out, name="sign-out"),
    path("people/<uuid:person_id>/forgive", areas.forgive, name="forgive"),
    path("people/<uuid:person_id>/leave", erasing.leave, name="leave"),
    path("people/<uuid:person_id>/erase", erasing.erase, name="erase"),
    path("people/<uuid:person_id>/erase-face", erasing.erase_face, name="erase-face"),
    path("people/<uuid:person_id>/enrol", enrolment.start, name="enrol"),
    path("people/<uuid:person_id>/invite", staff.invite, name="invite"),
    path("people/<uuid:person_id>/drop-looks", staff.drop_looks, name="drop-looks"),
    path("enrolments/<uuid:session_id>", enrolment.follow, name="enrolment-session"),
    path("enrolments/<uuid:session_id>/face.png", enrolment.face, name="face"),
    path("enrolments/<uuid:session_id>/confirm", enrolment.confirm, name="confirm"),
    path("enrolments/<uuid:session_id>/cancel", enrolment.cancel, name="cancel"),
    path("groups", groups.listing, name="groups"),
    path("groups/add", groups.edit, name="add-group"),
    path("groups/<int:group_id>", groups.edit, name="edit-group"),
    path("groups/<int:group_id>/remove", groups.remove, name="remove-group"),
    path("groups/<int:group_id>/lockdown", commands.lockdown, _ON, name="group-lockdown"),
    path("groups/<int:group_id>/lift-lockdown", commands.lockdown, _OFF, name="group-lift"),
    path("events", events.listing, name="events"),
    path("events.csv", events.export, name="export-events"),
    path("reports", reports.report, name="reports"),
    path("reports/mailed", reports.mailed, name="schedules"),
    path("reports/mailed/<int:schedule_id>", reports.edit_mailed, name="edit-schedule"),
    path("reports/mailed/<int:schedule_id>/stop", reports.stop_mailing, name="stop-mailing"),
    path("audit", events.audit_trail, name="audit"),
    path("accounts", accounts.listing, name="accounts"),
    path("accounts/add", accounts.add, name="add-account"),
    path("accounts/<int:account_id>", accounts.edit, name="edit-account"),
    path("accounts/<int:account_id>/reset", accounts.reset, name="reset"),
    path("site", site.index, name="site"),
    path("site/holidays", holidays.listing, name="holidays"),
    path("site/holidays/<int:ordinal>/remove", holidays.remove, name="remove-holiday"),
    path("site/areas", areas.listing, name="areas"),
    path("site/areas/<int:area_id>", areas.edit, name="edit-area"),
    path("site/areas/<int:area_id>/remove", areas.remove, name="remove-area"),
    path("site/alerts", alerts.listing, name="alerts"),
    path("site/alerts/test", alerts.send_test, name="test-alert"),
    path("site/alerts/mute", alerts.mute, name="mute"),
    path("site/alerts/mutes/<int:mute_id>/end", alerts.unmute, name="unmute"),
    path("site/alerts/<int:recipient_id>", alerts.change, name="change-recipient"),
    path("site/alerts/<int:recipient_id>/remove", alerts.unsubscribe, name="unsubscribe"),
    path("site/columns", columns.listing, name="mappings"),
    path("site/columns/<int:mapping_id>/forget", columns.forget, name="forget-mapping"),
    path("site/consent", staff.consent_text, name="consent-text"),
    path("site/tokens", tokens.listing, name="tokens"),
    path("site/tokens/<int:token_id>/revoke", tokens.revoke, name="revoke-token"),
    path("site/model", rollout.model, name="model"),
    path("site/backup", backup.download, name="backup"),
    path("me/second-factor", second_factor.change, name="second-factor"),
    path("me", sessions.me, name="me"),
    path("log-in", sessions.LogIn.as_view(), name="log-in"),
    path("log-out", sessions.log_out, name="log-out"),
    path("welcome/<int:account_id>/<slug:token>", sessions.welcome, name="welcome"),
]
