"""The steps of an upgrade. Its plan is on disk, so that any interruption can be followed up."""

import json
import os
import shlex
import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

from facelatch_upgrade import system
from facelatch_upgrade.door import Door
from facelatch_upgrade.hub import Hub
from facelatch_upgrade.plan import Phase, Plan
from facelatch_upgrade.system import Service, UpgradeError

SPARE_BYTES = 200_000_000

RESUMING_UNIT = """\
[Unit]
Description=Finish an upgrade of {unit} that was interrupted
After={unit}.service

[Service]
Type=oneshot
WorkingDirectory={state}
ExecStart=flock --nonblock {lock} {state}/python -B -m facelatch_upgrade finish {state}
SuccessExitStatus=1

[Install]
WantedBy=multi-user.target
"""


class Part(Protocol):
    """A door or a hub."""

    def prepare(self) -> dict[str, Any]:
        """While the old release runs. Returns how it is."""

    def save(self) -> None:
        """While it is stopped, and after its home is copied."""

    def examine(self, service: Service) -> str:
        """Returns what works, or raises what does not."""

    def put_back(self) -> None: ...

    def end_trial(self) -> None: ...


class Trial:
    """`state` lies beside the home, and holds the plan and the copies until the end."""

    def __init__(self, state: Path, plan: Plan) -> None:
        self._state, self._plan, self._service = state, plan, Service(plan.unit)
        self._home, self._saved = state.with_name(plan.unit), state / "home"
        self._resuming = Path(plan.units, f"{plan.unit}-upgrade.service")
        kind = Hub if plan.unit == "facelatch-hub" else Door
        self._part: Part = kind(self._home, self._saved, plan)

    @classmethod
    def read(cls, state: Path) -> "Trial":
        return cls(state, Plan(**json.loads((state / "plan.json").read_text("utf-8"))))

    def begin(self) -> None:
        """Leaves the service stopped, and all that is needed to go back on disk."""
        self._require_room()
        self._plan.before = self._part.prepare()
        shutil.rmtree(self._state, ignore_errors=True)
        self._state.mkdir(mode=0o700)
        for number, file in enumerate(self._replaced()):
            if os.path.lexists(file):
                system.copy(file, self._state / f"file-{number}")
        shutil.copytree(Path(__file__).parent, self._state / Path(__file__).parent.name)
        python = self._state / "python"
        python.write_text(f'#!/bin/sh\nexec {shlex.quote(self._plan.old)}/bin/python "$@"\n')
        python.chmod(0o700)
        self._enter("saving")
        try:
            self._resume_at_boot()
            system.tell(f"Stopping {self._plan.unit}, to try the new release.")
            self._service.stop()
            system.copy(self._home, self._saved)
            self._part.save()
            self._enter("saved")
        except BaseException:
            self.finish()
            raise

    def finish(self) -> bool:
        """Whether the new release is kept."""
        plan = self._plan
        if plan.phase == "saved" and Path(plan.current).resolve() == Path(plan.new).resolve():
            self._enter("trying")
        if plan.phase == "trying":
            self._try()
        if plan.phase in ("saving", "saved", "going back"):
            self._go_back()
        self._part.end_trial()
        try:
            self._service.start()
        finally:
            self._clear_up()
        if plan.phase == "gone back":
            system.tell(f"The new release is not kept, since {plan.fault}. The old one runs again.")
        return plan.phase == "kept"

    def _try(self) -> None:
        try:
            self._start_new()
            system.tell(f"The new release works: {self._part.examine(self._service)}.")
        except (Exception, KeyboardInterrupt) as error:
            self._plan.fault = str(error) or "the upgrade was interrupted"
            self._enter("going back")
            system.tell("Going back to the old release.")
        else:
            self._enter("kept")

    def _go_back(self) -> None:
        tried = self._plan.phase == "going back"
        if tried:
            self._service.stop()
        self._put_files_back()
        if tried:
            # A command of the new release would upgrade the data again as soon as it is put back.
            system.await_programs_of(self._plan.new)
            self._part.put_back()
        self._plan.fault = self._plan.fault or "the upgrade was interrupted"
        self._enter("gone back")

    def _start_new(self) -> None:
        try:
            self._service.start()
        except UpgradeError:
            raise UpgradeError(f"it does not start: see journalctl -u {self._plan.unit}") from None

    def _enter(self, phase: Phase) -> None:
        self._plan.phase = phase
        system.write(self._state / "plan.json", json.dumps(asdict(self._plan)))

    def _require_room(self) -> None:
        """For the copy, and for a second one while going back."""
        size = sum(path.lstat().st_size for path in self._home.rglob("*") if path.is_file())
        lacking = 2 * size + SPARE_BYTES - shutil.disk_usage(self._state.parent).free
        if lacking > 0:
            raise UpgradeError(
                f"there is no room for a copy of {self._home} to go back to: "
                f"free {lacking / 1e6:,.0f} MB. Nothing was changed"
            )

    def _replaced(self) -> list[Path]:
        return [Path(file) for file in (*self._plan.files, self._plan.current)]

    def _put_files_back(self) -> None:
        for number, file in enumerate(self._replaced()):
            if os.path.lexists(saved := self._state / f"file-{number}"):
                system.copy(saved, draft := file.with_name(f".{file.name}"))
                draft.replace(file)
            else:
                file.unlink(missing_ok=True)
        system.flush(Path(self._plan.current).parent)

    def _resume_at_boot(self) -> None:
        text = RESUMING_UNIT.format(unit=self._plan.unit, state=self._state, lock=self._plan.lock)
        system.write(self._resuming, text)
        system.run("systemctl", "--quiet", "enable", self._resuming.name)

    def _clear_up(self) -> None:
        """The copy goes too, since it holds the faces of people who may be erased tomorrow."""
        shutil.rmtree(self._saved, ignore_errors=True)
        with suppress(UpgradeError):
            system.run("systemctl", "--quiet", "disable", self._resuming.name)
        self._resuming.unlink(missing_ok=True)
        (self._state / "plan.json").unlink()
        shutil.rmtree(self._state)
