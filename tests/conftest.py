import os
from pathlib import Path

import pytest
from hypothesis import settings

import fetch_networks
from facelatch.networks import FILES

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Real people, real scenes and the head model, which are not ours to commit."""
    path = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("../shared/data is missing")
    return path


@pytest.fixture(scope="session")
def networks_folder():
    """SFace and YuNet, which are not ours to commit either."""
    for file in FILES:
        if not (fetch_networks.FOLDER / file.name).is_file():
            pytest.skip(f"{file.name} is missing: `make test` fetches it")
    return fetch_networks.FOLDER


@pytest.fixture(scope="session", autouse=True)
def away_from_the_user_s_home_and_the_internet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("defaults")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACELATCH_HOME", str(folder / "home"))
        patch.setenv("HF_ENDPOINT", (folder / "no-model-hub").as_uri())
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_a_skip_in_ci((yield))


def fail_a_skip_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skip fails in CI: {report.longrepr[2]}"
    return report
