"""`facelatch-hub demo`, as a newcomer runs it."""

import csv
import os
import re
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urljoin

from playwright.sync_api import expect

from waiting import eventually


def events(page, link):
    exported = page.request.get(urljoin(link, "/events.csv?outcome=all")).text()
    return csv.DictReader(exported.splitlines())


def test_the_demo_logs_in_once_shows_people_coming_and_cleans_up(browser, tmp_path):
    with subprocess.Popen(
        [Path(sys.executable).with_name("facelatch-hub"), "demo"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path), "FACELATCH_HUB_HOME": str(tmp_path / "own")},
    ) as demo:
        try:
            said = ""
            while "Ctrl-C" not in said:
                line = demo.stdout.readline()
                assert line, said
                said += line
            link = re.search(r"http://127\.0\.0\.1:\d+/welcome\S+", said)[0]
            with closing(browser.new_page()) as page:
                invitation = re.search(r"\S+/member/\S+", said)[0]
                assert "I agree" in page.request.get(invitation).text()
                page.goto(link)
                page.get_by_role("button", name="Log in").click()
                expect(page.locator("#doors h2")).to_have_text(["front", "lab", "yard"])
                made_up = page.locator("#latest li").first.get_attribute("id")
                expect(page.locator("#latest li").first).not_to_have_id(made_up)
                assert page.goto(link).status == 410
                for path, text in {
                    "/accounts": "with a second factor",
                    "/reports/mailed": "Timesheets",
                    "/site/alerts": "guards@a.example",
                }.items():
                    assert text in page.request.get(urljoin(link, path)).text()
                eventually(lambda: "opened" in {row["what"] for row in events(page, link)})
                ways_out = {
                    row["method"] for row in events(page, link) if row["direction"] == "out"
                }
                assert ways_out == {"card"}
                page.goto(urljoin(link, "/site/alerts/test"))
                page.get_by_role("button", name="Send").click()
                expect(page.get_by_text("Sent to guards@a.example")).to_be_visible()
        finally:
            demo.send_signal(signal.SIGINT)
            said += demo.communicate(timeout=120)[0]
    assert demo.returncode == 0 and "Traceback" not in said, said
    assert "Mail to guards@a.example" in said
    assert not any(path.is_dir() for path in tmp_path.iterdir())
