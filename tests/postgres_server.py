"""A PostgreSQL of its own, for a test, a campaign or a benchmark."""

import glob
import os
import pwd
import shutil
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from broker import HOST, free_port
from waiting import eventually


class Postgres:
    """On loopback. It refuses to run as root, so root runs it as nobody."""

    def __init__(self, durable=False):
        found = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")) or [shutil.which("initdb")]  # noqa: PTH207
        if not found[-1]:
            pytest.skip("postgresql is not installed")
        programs = Path(found[-1]).parent
        self.folder, self.port = tempfile.mkdtemp(prefix="facelatch-postgres-"), free_port()
        how = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            how |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        options = ["-U", "hub", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([programs / "initdb", "-D", "data", *options], check=True, **how)
        options = ["-h", HOST, "-p", str(self.port), "-k", "", "-c", f"fsync={durable}"]
        self._process = subprocess.Popen([programs / "postgres", "-D", "data", *options], **how)
        self.pid = self._process.pid
        self._admin = eventually(self._connect)

    def new_database(self):
        name = f"hub_{uuid.uuid4().hex}"
        self._admin.execute(f"CREATE DATABASE {name}")
        return f"postgresql://hub@{HOST}:{self.port}/{name}"

    def close(self):
        self._admin.close()
        self._process.send_signal(2)  # a fast shutdown, which waits for no client
        self._process.wait()
        shutil.rmtree(self.folder)

    def _connect(self):
        with suppress(psycopg.OperationalError):
            return psycopg.connect(f"postgresql://hub@{HOST}:{self.port}/postgres", autocommit=True)
