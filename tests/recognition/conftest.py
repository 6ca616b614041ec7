import pytest

from facelatch.model import Model
from facelatch.networks import Networks
from facelatch.recognizer import Recognizer
from samples import sample


@pytest.fixture(scope="session")
def model():
    return Model.load()


@pytest.fixture(scope="session")
def with_networks(model, networks_folder):
    return model.with_networks(Networks.read(networks_folder))


@pytest.fixture(scope="session")
def enrolments(model):
    names = ("member-1", "member-2", "member-3")
    return {name: Recognizer(model).enrol(sample(f"enroll/{name}")) for name in names}


@pytest.fixture(scope="session")
def templates(model, enrolments):
    return {name: Recognizer(model).make_template(one) for name, one in enrolments.items()}


@pytest.fixture
def recognizer(model, templates):
    recognizer = Recognizer(model)
    recognizer.add_many(templates.items())
    return recognizer
