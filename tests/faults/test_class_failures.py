"""A CLASS that crashes or hangs. The child process is the real one, and `classy` is not."""

import subprocess
import sys

import pytest

import cosmogen_esr
from cosmogen_esr.campaign.pool import local_pool
from cosmogen_esr.engines import class_solver
from cosmogen_esr.engines.children import CrashError
from cosmogen_esr.engines.class_engine import ClassEngine
from cosmogen_esr.engines.class_solver import ClassSolver
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.errors import CosmogenError, ModelError
from cosmogen_esr.expressions.parsing import parse
from tests.faults.harness import leaving_no_process, wait_for

CLASSY = """
import os, resource, signal, subprocess, time
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

class CosmoError(Exception):
    message = property(str)

class Class:
    def set(self, settings):
        pass

    def compute(self):
        {}
"""


@pytest.fixture
def classy(tmp_path, monkeypatch):
    monkeypatch.setattr(class_solver, "ensure_class", lambda: tmp_path)
    return lambda body: (tmp_path / "classy.py").write_text(CLASSY.format(body))


@pytest.mark.parametrize(
    ("body", "reason", "limit"),
    [
        ("os.kill(os.getpid(), signal.SIGSEGV)", "crashed with SIGSEGV", 60),
        ("os.abort()", "crashed with SIGABRT", 60),
        ("os.kill(os.getpid(), signal.SIGKILL)", "crashed with SIGKILL", 60),
        ("print('Error in HyRec', flush=True); os._exit(1)", "status 1: Error in HyRec", 60),
        ("os._exit(0)", "exited with status 0", 60),
        ("raise CosmoError('could not allocate x')", "could not allocate", 60),
        ("subprocess.run(['sleep', '600'])", "did not finish in 1 s", 1),
        ("os.kill(os.getpid(), signal.SIGSTOP)", "did not finish in 1 s", 1),
    ],
)
def test_a_crash_or_a_hang_is_a_reason_and_leaves_no_process(classy, body, reason, limit):
    classy(body)
    with leaving_no_process(), pytest.raises(CrashError, match=reason):
        ClassSolver({}, limit).run({})


def test_a_class_that_is_killed_from_outside_gets_a_second_try(classy, tmp_path):
    mark = repr(str(tmp_path / "killed"))
    classy(
        f"os.path.exists({mark}) or (os.mkdir({mark}), os.kill(os.getpid(), signal.SIGKILL)); "
        "raise CosmoError('its own verdict')"
    )
    with pytest.raises(ModelError, match="CLASS: its own verdict"):
        ClassSolver({}, 60).run({})


def test_a_class_that_cannot_be_loaded_is_no_models_fault(classy):
    classy("(")
    with pytest.raises(CosmogenError, match="did not start: SyntaxError") as raised:
        ClassSolver({}, 60).run({})
    assert not isinstance(raised.value, ModelError)


@pytest.mark.parametrize(("kind", "status"), [(CrashError, Status.FAILED), (ModelError, Status.OK)])
def test_a_crash_in_a_later_round_does_not_pass_for_a_fit(fast, kind, status):
    calls = []

    def solver(history, cosmology):
        calls.append(cosmology)
        if len(calls) > 1:
            raise kind("it broke")
        return fast.observables(history, cosmology._replace(h=cosmology.h + 0.005))

    assert ClassEngine(fast, solver, fast.data).fit(parse("a - D"))["status"] == status
    assert len(calls) == 2


def test_a_run_whose_class_always_crashes_ends_and_says_so(classy, tmp_path, no_report):
    classy("os.kill(os.getpid(), signal.SIGSEGV)")
    settings = ["max_complexity=5", "confirm.top=1", "refine.generations=0"]
    catalogue = cosmogen_esr.run("tensions", tmp_path / "run", overrides=settings)
    assert {row.reason for row in catalogue.failures()} == {"CLASS crashed with SIGSEGV"}
    assert catalogue.header.counts["confirmed"] == 0


def test_ctrl_c_in_a_script_ends_class_and_blames_no_model(classy, tmp_path):
    classy(f"os.mkdir({str(tmp_path / 'started')!r}); time.sleep(600)")
    with leaving_no_process():
        with pytest.raises(KeyboardInterrupt), local_pool(1) as pool:
            job = pool._workers[0].submit(ClassSolver({}, 600).run, {})
            assert wait_for((tmp_path / "started").exists, 60)
            raise KeyboardInterrupt
        assert isinstance(job.exception(60), InterruptedError)


def test_descendants_end_when_their_parent_is_killed(tmp_path):
    code = "import sys, cosmogen_esr.processes as p; p.run_child(['sh', '-c', sys.argv[1]])"
    with leaving_no_process():
        script = "sleep 600 & touch started; wait"
        parent = subprocess.Popen([sys.executable, "-c", code, script], cwd=tmp_path)
        assert wait_for((tmp_path / "started").exists, 60)
        parent.kill()
        parent.wait()
