import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from hub_rig import ADMIN, Rig, logged_in  # isort: skip (it boots Django)


from facelatch.fleet import hub_client
from facelatch_hub.accounts import accounts
from facelatch_hub.console import one_time
from facelatch_hub.sync import recorder
from postgres_server import Postgres

PATIENCE_MS = 120_000
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    """Shorter pauses, and nothing else."""
    monkeypatch.setattr(hub_client, "LOOK_S", 0.05)
    monkeypatch.setattr(hub_client, "NEWS_EVERY_S", 0.05)
    monkeypatch.setattr(recorder, "ROUNDS_EVERY_S", 0.1)


@pytest.fixture(scope="package")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture
def hub(request, tmp_path):
    """Not serving. A test may lay a dict over hub.toml, or ask for "postgresql"."""
    config = getattr(request, "param", {})
    if config == "postgresql":
        config = {"database": {"url": request.getfixturevalue("postgres").new_database()}}
    with closing(Rig.new(tmp_path, **config)) as rig:
        yield rig


@pytest.fixture
def client_of(hub):
    return logged_in


# Playwright leaves an event loop running on this thread, so it must not outlive a module.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        expect.set_options(timeout=PATIENCE_MS)
        with closing(playwright.chromium.launch(executable_path=chromium, args=OFFLINE)) as running:
            yield running


@pytest.fixture
def page(browser, hub):
    """On a serving hub. A script's error, a blocked resource or another host fails the test."""
    url, faults = hub.serve(web=True).hub.config.web.url, []
    with closing(browser.new_context(base_url=url)) as context:
        context.set_default_timeout(PATIENCE_MS)
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("dialog", lambda alert: (faults.append(alert.message), alert.dismiss()))
        tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        tab.on("request", lambda asked: asked.url.startswith(url) or faults.append(asked.url))
        yield tab
    assert not faults


@pytest.fixture
def enter(page):
    """Log the page in to a new account, by its one-time link."""

    def enter_as(role, password=None):
        account = accounts.add(ADMIN, role, role, None)
        account.password = "unknown"  # so that the link asks for none, whose hash would be slow
        if password:
            account.set_password(password)
        account.save()
        page.goto(one_time.path_for(account))
        page.get_by_role("button", name="Log in").click()
        page.wait_for_url("/")
        return page

    return enter_as
