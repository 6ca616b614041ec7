"""A PostgreSQL of its own, for a test, a campaign or a benchmark."""

import glob
import os
import pwd
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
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
        self._how = how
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

    @contextmanager
    def pooled(self):
        """A new database behind a PgBouncer that gives each transaction another connection."""
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        name, port = self.new_database().rpartition("/")[2], free_port()
        (config := Path(self.folder, f"{name}.ini")).write_text(
            f"[databases]\n{name} = host={HOST} port={self.port} user=hub\n[pgbouncer]\n"
            f"listen_addr = {HOST}\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\nserver_reset_query_always = 1\n"
        )
        command = [program or pytest.skip("pgbouncer is not installed"), config]
        with subprocess.Popen(command, **self._how) as pooler:
            try:
                eventually(lambda: self._connect(port, name)).close()
                yield f"postgresql://hub@{HOST}:{port}/{name}"
            finally:
                pooler.kill()

    def close(self):
        self._admin.close()
        self._process.send_signal(2)  # a fast shutdown, which waits for no client
        self._process.wait()
        shutil.rmtree(self.folder)

    def _connect(self, port=None, name="postgres"):
        with suppress(psycopg.OperationalError):
            return psycopg.connect(
                f"postgresql://hub@{HOST}:{port or self.port}/{name}", autocommit=True
            )
