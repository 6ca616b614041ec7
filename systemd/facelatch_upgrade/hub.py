"""A hub on trial. It takes no change but a lockdown, so going back is little more than its copy.

What its doors report meanwhile stays in their journals, and the old release asks for it again.
"""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import tomli

from facelatch_upgrade import system
from facelatch_upgrade.plan import Plan
from facelatch_upgrade.system import Service, UpgradeError

LOCKDOWN_NOTICES = "lockdown-*.json"
TABLES = "(hub|django|auth|axes|otp)_"
DROP_TABLES = f"""
DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT tablename FROM pg_tables
        WHERE schemaname = current_schema() AND tablename ~ '^{TABLES}'
    LOOP EXECUTE format('DROP TABLE %I CASCADE', name); END LOOP;
END $$
"""


class Hub:
    def __init__(self, home: Path, saved: Path, plan: Plan) -> None:
        self._home, self._saved, self._plan = home, saved, plan
        self._marker, self._dump = home / "on-trial", saved.with_name("database.sql")

    def prepare(self) -> dict[str, Any]:
        try:
            config = tomli.loads((self._home / "hub.toml").read_text("utf-8-sig"))
        except ValueError as error:
            raise UpgradeError(f"{self._home / 'hub.toml'} cannot be read: {error}") from None
        if url := config.get("database", {}).get("url"):
            try:
                self._postgresql(url, "pg_dump", "--schema-only", f"--table={TABLES}*")
            except UpgradeError as error:
                raise UpgradeError(
                    f"going back would need PostgreSQL's pg_dump and psql ({error}): install "
                    "postgresql-client in the server's version. Nothing was changed"
                ) from None
        return {"database": url}

    def save(self) -> None:
        self._marker.touch()
        if url := self._plan.before["database"]:
            with self._dump.open("wb") as dump:
                self._postgresql(url, "pg_dump", "--no-owner", f"--table={TABLES}*", stdout=dump)

    def examine(self, service: Service) -> str:
        process, program = service.process, f"{self._plan.new}/bin/facelatch-hub"
        wait = str(self._plan.patience_s)
        command = program, "doctor", "--json", "--wait", wait, "--home", self._home
        pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with self._as_the_hub() as how, subprocess.Popen(command, **pipes, **how) as doctor:
            try:
                found, complaint = _await(doctor, service, process)
            finally:
                doctor.kill()
        results = [json.loads(line) for line in found.splitlines()]
        if doctor.returncode:
            failed = [f"{r['check']}: {r['found']}" for r in results if r["state"] == "failed"]
            raise UpgradeError(f"it fails ({'; '.join(failed) or system.last_line(complaint)})")
        return ", ".join(f"{r['check']} ok" for r in results if r["state"] == "ok")

    def put_back(self) -> None:
        lockdowns = list(self._home.glob(LOCKDOWN_NOTICES))
        for path in self._home.iterdir():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif path not in (self._marker, *lockdowns):
                path.unlink()
        system.copy(self._saved, self._home)
        if url := self._plan.before["database"]:
            steps = "--single-transaction", "--set=ON_ERROR_STOP=1", "--command", DROP_TABLES
            with self._dump.open("rb") as dump:
                self._postgresql(url, "psql", "--no-psqlrc", *steps, "--file=-", stdin=dump)
        for notice in lockdowns:
            self._lock_down_again(notice)

    def end_trial(self) -> None:
        self._marker.unlink(missing_ok=True)
        self._dump.unlink(missing_ok=True)

    def _lock_down_again(self, notice: Path) -> None:
        """By the old release's own command, since it may not know such a notice."""
        names = json.loads(notice.read_text("utf-8"))["doors"]
        which = ["--all"] if names is None else [f"--door={name}" for name in names]
        try:
            with self._as_the_hub() as how:
                program = f"{self._plan.old}/bin/facelatch-hub"
                system.run(program, "lockdown", "on", *which, "--home", self._home, **how)
        except UpgradeError as error:
            system.tell(f"THE LOCKDOWN THAT WAS SET MEANWHILE MUST BE SET AGAIN: {error}")
        else:
            notice.unlink()

    @contextmanager
    def _as_the_hub(self) -> Iterator[dict[str, Any]]:
        """Arguments for `subprocess`."""
        with tempfile.TemporaryDirectory() as cache:
            os.chown(cache, self._home.stat().st_uid, -1)
            yield system.as_owner_of(self._home) | {"env": os.environ | {"NUMBA_CACHE_DIR": cache}}

    def _postgresql(self, url: str, program: str, *options: str, **files: Any) -> None:
        """The password stays off the command line, where any user could read it."""
        parts, environment = urlsplit(url), dict(os.environ)
        if parts.password:
            environment["PGPASSWORD"] = unquote(parts.password)
            url = url.replace(f":{parts.password}@", "@", 1)
        how = system.as_owner_of(self._home) | {"env": environment} | files
        system.run(program, "--no-password", f"--dbname={url}", *options, **how)


def _await(doctor: "subprocess.Popen[str]", service: Service, process: int) -> tuple[str, str]:
    """The doctor's own limit begins once the database is upgraded, however long that takes."""
    while True:
        output = None
        with suppress(subprocess.TimeoutExpired):
            output = doctor.communicate(timeout=1)
        if not process or service.process != process:
            raise UpgradeError("it ended by itself: see journalctl -u facelatch-hub")
        if output:
            return output
