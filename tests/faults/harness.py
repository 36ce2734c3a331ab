"""Start a campaign, kill it at a chosen moment, and see what it leaves."""

import ctypes
import glob
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support import assert_same_catalogue, mpirun

PATIENCE = 1200  # seconds; only a hang takes so long
_DRIVER = str(Path(__file__).with_name("driver.py"))
_PR_SET_CHILD_SUBREAPER = 36


class Kill(NamedTuple):
    stage: str
    signal: signal.Signals
    target: str
    """The "first" or the "last" rank, "all" of them, or the "launcher" and its process group."""
    ranks: int
    """0 is without mpirun."""
    delay: float = 0
    """Seconds after the stage begins, and after `cue` is in the temporary folder."""
    cue: str | None = None

    def __str__(self):
        whom = f"{self.target} of {self.ranks}" if self.ranks else "no mpirun"
        return f"{self.stage:9} {self.signal.name:7} {whom:13} after {self.delay:.2f} s"


def wait_for(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


@contextmanager
def leaving_no_process():
    """Adopt the orphans of what starts in here, and fail if any of them lives on."""
    own, libc = psutil.Process(), ctypes.CDLL(None)
    earlier = set(own.children(recursive=True))

    def living():
        found = []
        for child in set(own.children(recursive=True)) - earlier:
            with suppress(psutil.NoSuchProcess, ChildProcessError):
                if child.status() == psutil.STATUS_ZOMBIE:
                    os.waitpid(child.pid, os.WNOHANG)
                else:
                    found.append(child)
        return found

    assert libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    try:
        yield
        assert wait_for(lambda: not living(), 5), living()
    finally:
        for child in living():
            with suppress(psutil.NoSuchProcess):
                child.kill()
        libc.prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


@dataclass
class Trial:
    """One run's folder, through any number of starts."""

    place: Path
    arguments: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    _units: dict[Path, int] = field(default_factory=dict)

    @property
    def folder(self):
        return self.place / "the run é"

    @property
    def messages(self):
        return (self.place / "messages").read_text()

    def events(self):
        lines = (self.place / "trace").read_text().split("\n")[:-1]
        return {(event, stage): float(when) for event, stage, when in map(str.split, lines)}

    def durations(self):
        events = self.events()
        ends = {stage: when for (event, stage), when in events.items() if event == "end"}
        return {stage: when - events["begin", stage] for stage, when in ends.items()}

    def run(self, ranks, **environment):
        """Return the exit status of a start that nothing kills."""
        with self._started(ranks, environment) as process:
            return process.wait(PATIENCE)

    def finish(self, ranks, whole):
        assert self.run(ranks) == 0, self.messages
        assert_same_catalogue(whole.folder, self.folder)
        assert not list(self.folder.rglob("*.partial*"))
        if "REPORT" in self.environment:
            assert (self.folder / "report.html").read_text().rstrip().endswith("</html>")

    def kill(self, kill, **environment):
        """Return whether it struck within the stage's work, and not in the wait at its end."""

        def cues():  # pathlib's would raise if a folder vanished under it
            return set(glob.glob(kill.cue or "", root_dir=self.place / "tmp"))  # noqa: PTH207

        stale = cues()
        with self._started(kill.ranks, environment | {"HOLD": kill.stage}) as process:

            def is_due():
                assert process.poll() is None, self.messages
                has_begun = ("begin", kill.stage) in self.events()
                return has_begun and (not kill.cue or cues() - stale)

            assert wait_for(is_due), self.messages
            pids = _targets(process, kill)
            wait_for(lambda: ("end", kill.stage) in self.events(), kill.delay)
            is_within = ("end", kill.stage) not in self.events()
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, kill.signal)
            status = process.wait(120)
        assert status != 0, (kill, self.messages)
        if kill.signal != signal.SIGKILL and kill.stage != "start":
            stop = f"stopped by {kill.signal.name}. Finished work is kept"
            assert self.messages.count(stop) == 1, (kill, self.messages)
            assert "Traceback" not in self.messages, (kill, self.messages)
        return is_within

    @contextmanager
    def _started(self, ranks, environment):
        (self.place / "tmp").mkdir(parents=True, exist_ok=True)
        (self.place / "trace").write_text("")
        places = {"TRACE": str(self.place / "trace"), "TMPDIR": str(self.place / "tmp")}
        command = [sys.executable, "-P", _DRIVER, "run", *self.arguments, "--output", self.folder]
        with leaving_no_process(), (self.place / "messages").open("w") as messages:
            yield subprocess.Popen(
                [*(mpirun(ranks) if ranks else ()), *command],
                env=os.environ | places | self.environment | environment,
                stdin=subprocess.DEVNULL,
                stdout=messages,
                stderr=messages,
                start_new_session=True,
                # A shell has its background jobs ignore Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        units = {path: path.stat().st_mtime_ns for path in self.folder.glob("units/*/[!.]*.unit")}
        assert self._units.items() <= units.items(), "finished work was lost or done again"
        self._units = units


def _targets(process, kill):
    """Return process ids. A negative one is a process group, to which a terminal sends Ctrl-C."""
    if kill.target == "launcher":
        return [-process.pid]
    if not kill.ranks:
        return [process.pid]
    proxies = psutil.Process(process.pid).children()
    ranks = [rank.pid for proxy in proxies for rank in proxy.children()]  # in the order of starting
    assert len(ranks) == kill.ranks
    return {"first": ranks[:1], "last": ranks[-1:], "all": ranks}[kill.target]
