"""What keeps a large gallery cheap: little is read at a start, for a visit or after a change."""

import uuid
from contextlib import closing
from datetime import datetime, timezone

import numpy as np
import pytest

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
from facelatch.gallery.store import Gallery
from facelatch.matching import template_cache
from facelatch.matching.cohort import MAX_MEMBERS, Cohort
from facelatch.matching.probe import Probe
from facelatch.recognizer import Recognizer

CROWD = crowd.ids(300)
VISIT = list(read_capture(SAMPLES / "visits" / "member-1"))


@pytest.fixture
def client(members):
    with closing(GalleryClient(members, Config())) as client:
        yield client


@pytest.fixture
def gallery(members, client):
    """The sample members, among made-up people who have templates and no real enrolment."""
    loader, now = TemplateLoader(client), datetime.now(timezone.utc)
    model, version = loader.recognizer.model, loader.recognizer.template_version
    summary = FaceSummary(views=5, pictures=("infrared",), enrolled=now)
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
    assert (len(loader.recognizer.templates), len(read)) == (gallery.size, MAX_MEMBERS)
    verdict = loader.recognizer.identify(VISIT)
    assert verdict.person_id == gallery.require("member-1").id
    assert len(read) - MAX_MEMBERS <= len(verdict.candidates) <= 6
    assert len(loader.recognizer.templates._held) == 20


def test_many_removals_are_one_step_that_reads_no_other_person(loader, gallery, monkeypatch):
    learned = calls_of(monkeypatch, Cohort, "learn")
    surveys = calls_of(monkeypatch, Gallery, "face_revisions")
    with gallery.together():
        for one in CROWD[:250]:
            gallery.remove(one)
    loader.step()
    assert not loader.outdated and set(loader.recognizer.templates) == {
        p.id for p in gallery.people()
    }
    assert (len(learned), surveys) == (1, [])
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
    shape = probe.features(recognizer.model.shape).vector
    # People whose own faces are shaped as this one seems to be crowd its owner off the shortlist.
    example = recognizer.templates[gallery.require("member-2").id]
    lookalikes = crowd.Crowd(recognizer.model, [example], shape)
    few = Recognizer(recognizer.model)
    few.add_many([(member, loader.cached(member)), *((n, lookalikes.template(n)) for n in CROWD)])
    assert member not in few.index.shortlist(shape, recognizer.model.calibration.gate).people
    assert few.judge(probe).person_id == member
