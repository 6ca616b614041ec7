"""What keeps a large gallery cheap: little is read at a start, for a visit or after a change."""

import uuid
from contextlib import closing
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facelatch.capture.reader import read_capture
from facelatch.config import Config
from facelatch.control.gallery_client import GalleryClient
from facelatch.control.template_loader import TemplateLoader
from facelatch.demo import SAMPLES
from facelatch.doctor import crowd
from facelatch.doctor.timing import follow
from facelatch.face.align import redraw
from facelatch.face.face import make_face, mend
from facelatch.face.pose import Pose
from facelatch.gallery.person import CachedTemplate, FaceSummary, Person, StoredFace
from facelatch.gallery.replica import Replica
from facelatch.gallery.store import SCHEMA, Gallery
from facelatch.matching import template_cache
from facelatch.matching.probe import Probe
from facelatch.matching.scorer import COHORT_SIZE
from facelatch.messages.sync import BUCKETS, face_digest
from facelatch.recognizer import Recognizer
from facelatch.storage import Database

CROWD = crowd.ids(300)
NOW = datetime.now(timezone.utc)
STEPS = ("save", "enrol", "expect", "erase_face", "remove")
VISIT = list(read_capture(SAMPLES / "visits" / "member-1"))


@pytest.fixture
def client(members):
    with closing(GalleryClient(members, Config())) as client:
        yield client


@pytest.fixture
def gallery(members, client):
    """The sample members, among made-up people who have templates and no real enrolment."""
    loader = TemplateLoader(client)
    model, version = loader.recognizer.model, loader.recognizer.template_version
    summary = FaceSummary(views=5, pictures=("infrared",), enrolled=NOW)
    with closing(Gallery.open(members)) as gallery:
        example = model.unpack(loader.cached(gallery.require("member-2").id))
        others = crowd.Crowd(model, [example], None)
        with gallery.together():
            for one in CROWD:
                template = CachedTemplate(version=version, data=others.template(one))
                face = StoredFace(summary=summary, enrolment=b"none", template=template)
                gallery.save(Person(id=one, name=one), face)
        yield gallery


@pytest.fixture
def loader(client, gallery):
    loader = TemplateLoader(client)
    loader.refresh()
    return loader


def calls_of(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or real(*given))
    return calls


def test_a_start_reads_only_the_cohort_and_a_visit_its_candidates(client, gallery, monkeypatch):
    monkeypatch.setattr(template_cache, "_MOST_HELD", 20)
    read, loader = calls_of(monkeypatch, Gallery, "template"), TemplateLoader(client)
    loader.refresh()
    assert (len(loader.recognizer.templates), len(read)) == (gallery.size, COHORT_SIZE)
    verdict = loader.recognizer.identify(VISIT)
    assert verdict.person_id == gallery.require("member-1").id
    assert len(read) - COHORT_SIZE <= len(verdict.candidates) <= 6
    assert len(loader.recognizer.templates._held) == 20


def test_many_removals_are_one_step_that_reads_no_other_person(loader, gallery, monkeypatch):
    changes = calls_of(monkeypatch, Recognizer, "change")
    surveys = calls_of(monkeypatch, Gallery, "face_revisions")
    with gallery.together():
        for one in CROWD[:250]:
            gallery.remove(one)
    loader.step()
    assert not loader.outdated and set(loader.recognizer.templates) == {
        p.id for p in gallery.people()
    }
    assert (len(changes), surveys) == (1, [])
    assert gallery.database.value("SELECT count(*) FROM search_keys") == gallery.size
    assert loader.recognizer.identify(VISIT).outcome == "match"


def test_a_recogniser_that_has_missed_more_than_is_recorded_catches_up(loader, gallery):
    with gallery.together():
        gallery.remove(CROWD[0])
        for _ in range(1000):
            gallery.database.run(
                "INSERT INTO face_changes (person_id) VALUES (?)", str(uuid.uuid4())
            )
    assert gallery.database.value("SELECT count(*) FROM face_changes") == 1000
    loader.refresh()
    assert CROWD[0] not in loader.recognizer.templates
    assert len(loader.recognizer.templates) == gallery.size


def test_a_candidate_who_was_erased_a_moment_ago_is_passed_over(loader, gallery):
    member = gallery.require("member-1").id
    loader.recognizer.templates.change((), {member: b""})  # as if never read
    gallery.remove(member)
    verdict = loader.recognizer.identify(VISIT)
    assert verdict.outcome == "unknown" and verdict.candidates


def test_a_template_that_has_left_the_cache_is_made_again_for_the_visit(loader, gallery):
    member = gallery.require("member-1").id
    loader.recognizer.templates.change((), {member: b""})
    gallery.database.run("DELETE FROM signatures WHERE person_id = ?", member)
    assert loader.recognizer.identify(VISIT).person_id == member


def test_after_an_upgrade_the_door_starts_before_every_template_is_made(
    members, client, monkeypatch
):
    with closing(Gallery.open(members)) as gallery:
        gallery.drop_templates(keep="a later one")
    made, loader = calls_of(monkeypatch, Recognizer, "make_template"), TemplateLoader(client)
    loader.refresh(making_s=0)
    assert len(made) == len(loader.recognizer.templates) == 1 and loader.outdated
    while loader.outdated:
        loader.step()
    assert len(made) == len(loader.recognizer.templates) == client.gallery.size


@pytest.mark.parametrize("off_mm", [-5, 5])
def test_a_face_that_lies_off_on_the_reference_still_finds_its_owner(loader, gallery, off_mm):
    recognizer, member = loader.recognizer, gallery.require("member-1").id
    reference = recognizer.model.reference
    view = make_face(follow(recognizer, VISIT).views, reference).measured
    probe = Probe.of(mend(redraw(view, Pose(np.eye(3), np.array([0.0, off_mm, 0]))), reference))
    assert recognizer.judge(probe).person_id == member


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.sampled_from(CROWD[:6])), max_size=25))
def test_the_running_totals_always_equal_a_count_of_everyone(steps):
    gallery = Gallery(Database.in_memory(SCHEMA))
    replica, summary = Replica(gallery), FaceSummary(views=1, pictures=(), enrolled=NOW)
    for number, (step, one) in enumerate(steps):
        if step in ("save", "enrol"):
            face = StoredFace(summary=summary, enrolment=bytes(number)) if step == "enrol" else None
            gallery.save(Person(id=one, name=f"name {number}"), face)
        elif step == "expect" and gallery.get(one):
            gallery.expect_face(one, face_digest(b"another"))
        elif step != "expect":
            getattr(gallery, step)(one)
        digests = [0] * BUCKETS
        for person_id, fingerprint in gallery.database.run("SELECT id, fingerprint FROM people"):
            digests[int(person_id[:2], 16)] += fingerprint
        assert (gallery.size, replica.digests) == (len(gallery.people()), tuple(digests))
        assert replica.faces_lacking == len(replica.lacking_faces(most=99))


def test_only_faces_near_their_retention_limit_are_read(gallery):
    short, long, usual = (gallery.get(one) for one in CROWD[-3:])
    for person, days in ((short, 10), (long, 2000)):
        access = person.access.model_copy(update={"retention_days": days})
        gallery.save(person.model_copy(update={"access": access}))
    gallery.start_retention(NOW)

    def due(days):
        return {one.id for one in gallery.retained_before(NOW + timedelta(days), usual_days=100)}

    assert (due(5), due(10)) == (set(), {short.id})
    assert {short.id, usual.id} <= due(100) and long.id not in due(1990)
