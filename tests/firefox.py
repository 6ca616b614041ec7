"""Debian's Firefox, over Marionette: Playwright drives only a build of its own."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from marionette_driver import By, errors
from marionette_driver.marionette import Marionette

from broker import HOST
from waiting import eventually

PATIENCE_S = 120


class Firefox:
    """Each action waits for what it needs, since pages change by themselves."""

    def __init__(self, driver, url):
        self.driver, self._url = driver, url

    def go(self, path):
        self.driver.navigate(self._url + path)

    def find(self, xpath):
        return self.driver.find_element(By.XPATH, xpath)

    def sees(self, text, within="main"):
        self.find(f'//{within}[contains(normalize-space(), "{text}")]')

    def field(self, label):
        named = f'label[contains(normalize-space(), "{label}")]'
        return self.find(f"//{named}//input | //input[@id = //{named}/@for]")

    def follow(self, name):
        self._click(f'//a[normalize-space() = "{name}"]')

    def press(self, name):
        self._click(f'//button[normalize-space() = "{name}"]')

    def _click(self, xpath):
        try:
            self.find(xpath).click()
        except errors.StaleElementException:  # the page before had one too
            self.find(xpath).click()


@contextmanager
def firefox(folder, url):
    """It saves downloads in `folder`. It looks up no name, and its proxy refuses everything."""
    program = shutil.which("firefox-esr") or pytest.skip("firefox-esr is not installed")
    profile = folder / "profile"
    profile.mkdir(parents=True)
    with socket.socket() as never_listening:
        never_listening.bind((HOST, 0))
        port = never_listening.getsockname()[1]
        proxy = {"type": 1, "failover_direct": False, "allow_bypass": False}
        proxy |= {"http": HOST, "http_port": port, "ssl": HOST, "ssl_port": port}
        preferences = {f"network.proxy.{key}": value for key, value in proxy.items()} | {
            "network.dns.disabled": True,
            "network.trr.mode": 5,
            "marionette.port": 0,
            "fission.autostart": False,  # fewer processes to start
            "dom.ipc.processPrelaunch.enabled": False,
            "browser.download.folderList": 2,
            "browser.download.dir": str(folder),
            "browser.download.alwaysOpenPanel": False,
        }
        lines = (f'user_pref("{key}", {json.dumps(to)});' for key, to in preferences.items())
        (profile / "user.js").write_text("\n".join(lines))
        command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
        with subprocess.Popen(command, env={"HOME": str(folder)}) as running:
            try:
                told = profile / "MarionetteActivePort"
                port = int(eventually(lambda: told.exists() and told.read_text()))
                driver = Marionette(HOST, port)
                driver.start_session()
                driver.timeout.implicit = PATIENCE_S
                yield Firefox(driver, url)
                driver.delete_session()
            finally:
                running.terminate()
