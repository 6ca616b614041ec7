"""The recogniser converges on the wanted model and gallery, and a stale verdict is refused."""

from contextlib import closing
from dataclasses import replace
from multiprocessing import Pipe
from unittest.mock import Mock

import pytest

from facelatch.capture.reader import read_capture
from facelatch.config import Config, RecognitionSettings
from facelatch.control.gallery_client import GalleryClient
from facelatch.control.recognition import Choice, RecognizerState, WantedRecognizer
from facelatch.control.template_loader import TemplateLoader
from facelatch.daemon.recognizer_process import RecognizerProcess
from facelatch.daemon.supervisor import Supervisor
from facelatch.daemon.warm_up import REHEARSAL
from facelatch.fleet.models import bundle, unbundle
from facelatch.fleet.rollout import Rollout
from facelatch.gallery.findings import StampedVerdict, finding_of
from facelatch.gallery.person import StoredFace
from facelatch.gallery.store import Gallery
from facelatch.messages.policy import ModelOffer
from facelatch.model import Model
from samples import another_model, sample


@pytest.fixture
def client(members):
    with closing(GalleryClient(members, Config())) as opened:
        yield opened


def wanted(folder=None, **settings):
    return WantedRecognizer(
        Model.load(folder).id, RecognitionSettings(model=folder, **settings), needs_card=False
    )


def test_a_replaced_face_matches_no_more_though_the_new_one_is_unreadable(members, client):
    loader, visit = TemplateLoader(client), sample("visits/member-1")
    loader.refresh()
    before = loader.stamp(loader.recognizer.identify(visit))
    with closing(Gallery.open(members)) as gallery:
        person = finding_of(before, gallery)[1]
        assert person.name == "member-1"
        gallery.save(person, StoredFace(summary=person.face, enrolment=b"from a newer hub"))
        assert finding_of(before, gallery)[1] is None
    while loader.outdated:
        loader.step()
    assert loader.recognizer.identify(visit).outcome == "unknown"


def test_the_rehearsal_is_a_whole_visit(client):
    loader = TemplateLoader(client)
    loader.refresh()
    assert loader.recognizer.identify(read_capture(REHEARSAL)).outcome == "unknown"


def test_a_model_withdrawn_while_it_is_built_never_goes_live(client, tmp_path):
    ours, theirs = Pipe()
    child, other = RecognizerProcess(theirs, Config(), client, None), another_model(tmp_path / "m")
    child._loader.refresh()
    child._obey(wanted(other))
    ours.send(wanted(stranger_chance=1e-6))  # it has yet to read this when the build ends
    for _ in range(5):
        child._catch_up()
    child._obey(theirs.recv())
    verdict = child._play(REHEARSAL)
    assert (verdict.model_id, verdict.stranger_chance) == (Model.load().id, 1e-6)
    assert child._successor is None

    child._obey(wanted(other))
    while child._successor:
        child._catch_up()
    assert child._play(REHEARSAL).model_id == Model.load(other).id


def test_a_match_by_a_withdrawn_model_or_a_looser_threshold_is_refused():
    camera, own = Supervisor(None, None), wanted(stranger_chance=1e-4)
    camera._stands_at(RecognizerState(own.model_id))
    camera._pipe = Mock()
    camera.want(replace(own, model_id="next"))
    match = StampedVerdict("match", "", "someone", model_id=own.model_id, stranger_chance=1e-4)
    assert camera._vetted(match) == match  # it decides until the next is ready
    assert camera._vetted(replace(match, stranger_chance=1e-3)).outcome == "retry"
    camera.want(own)
    camera._stands_at(RecognizerState("next"))
    assert camera._vetted(replace(match, model_id="next")).outcome == "retry"


def test_the_status_names_the_model_in_use_though_that_cannot_be_saved(home, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    other, control = another_model(tmp_path / "m"), Mock()
    offer = ModelOffer(id=Model.load(other).id, sha256="0" * 64, size=1)
    unbundle(bundle(other), home.models / offer.id)
    rollout = Rollout(home, Config(), Mock(), Model.load().id, control, Mock())
    rollout.want(offer, Config())
    control.camera.recognizer = RecognizerState(offer.id)
    with monkeypatch.context() as full:
        full.setattr(Choice, "save", fail)
        rollout.turn()
    assert rollout.model_id == offer.id and "cannot be saved" in rollout.problem
    rollout.turn()
    assert (Choice.read(home, Config()).model_id, rollout.problem) == (offer.id, None)
