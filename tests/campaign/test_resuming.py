import os
import shutil
import signal
import subprocess
import time

import pytest
from filelock import FileLock

import cosmogen_esr
from cosmogen_esr.errors import InputError
from tests.support import COMMAND, assert_same_catalogue, mpirun

SMALL = ["max_complexity=7"]


def run_command(folder, *options):
    return [*COMMAND, "run", "tensions", "--output", str(folder), *options]


def kill_after(command, folder, units):
    """Start a run, and SIGKILL all of it once it has finished this many units in `folder`."""
    process = subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)
    while len(list(folder.glob("[!.]*.unit"))) < units:
        assert process.poll() is None, "the run ended before it could be killed"
        time.sleep(0.005)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@pytest.mark.slow
def test_kernels_give_the_same_bits_freshly_compiled_and_loaded(screened, tmp_path):
    environment = os.environ | {"COSMOGEN_ESR_CACHE": str(tmp_path / "cache")}
    for name in ("compiled", "loaded"):
        command = run_command(tmp_path / name, "--until", "screen", "--set", *SMALL)
        subprocess.run(command, env=environment, check=True)
        assert_same_catalogue(screened, tmp_path / name)


@pytest.mark.slow
def test_sixteen_ranks_give_the_catalogue_of_one(tmp_path):
    options = ["--until", "refine", "--set", "max_complexity=8", "--set", "refine.generations=3"]
    for ranks in (1, 16):
        subprocess.run([*mpirun(ranks), *run_command(tmp_path / str(ranks), *options)], check=True)
    assert cosmogen_esr.open_catalogue(tmp_path / "16").header.ranks == 16
    assert_same_catalogue(tmp_path / "1", tmp_path / "16")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("mpirun.openmpi"), reason="needs Debian's openmpi-bin")
def test_open_mpi_starts_class_and_gives_the_catalogue_of_mpich(tmp_path):
    command = [*COMMAND, "run", "background", "--set", "max_complexity=5", "--set", "confirm.top=1"]
    subprocess.run([*mpirun(2), *command, "--output", tmp_path / "mpich"], check=True)
    launcher = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "3"]
    environment = os.environ | {"MPI4PY_LIBMPI": "libmpi.so.40"}
    subprocess.run(
        [*launcher, *command, "--output", tmp_path / "open"], env=environment, check=True
    )
    catalogue = cosmogen_esr.open_catalogue(tmp_path / "open")
    assert (catalogue.header.ranks, catalogue.top(1)[0].engine) == (3, "class")
    assert_same_catalogue(tmp_path / "mpich", tmp_path / "open")


@pytest.mark.parametrize(
    "change",
    [
        "max_complexity=6",
        "parameters.h={min=0.6, max=0.8}",
        "parameters.n_s=0.96",
        'data=["sh0es"]',
        "pretest.max_penalty=5",
        "perturbations=none",
    ],
)
def test_a_change_of_settings_is_refused_by_name(screened, change):
    before = (screened / "run.json").read_text()
    with pytest.raises(InputError, match=change.partition("=")[0] + " was"):
        cosmogen_esr.run("tensions", screened, until="screen", overrides=[*SMALL, change])
    assert (screened / "run.json").read_text() == before


def test_limits_that_exclude_lambda_cdm_leave_the_baseline(tmp_path):
    overrides = ["max_complexity=5", "pretest.w_limits=[-0.9, 0]"]
    catalogue = cosmogen_esr.run("tensions", tmp_path, until="screen", overrides=overrides)
    assert catalogue.find("1").status == "rejected"
    assert catalogue.baseline.chi2 == pytest.approx(1027.9, abs=0.5)


def test_a_run_that_finished_nothing_binds_no_settings(screened, tmp_path):
    shutil.copy(screened / "run.json", tmp_path)
    assert cosmogen_esr.run("tensions", tmp_path, until="enumerate", overrides=["max_complexity=4"])


def test_a_live_folder_is_refused(tmp_path):
    with FileLock(tmp_path / "run.lock"), pytest.raises(InputError, match="another run"):
        cosmogen_esr.run("tensions", tmp_path, until="enumerate", overrides=SMALL)


def test_a_catalogue_without_its_run_is_not_overwritten(screened, tmp_path):
    shutil.copy(screened / "catalogue.h5", tmp_path)
    with pytest.raises(InputError, match="holds results"):
        cosmogen_esr.run("tensions", tmp_path, until="enumerate", overrides=SMALL)
    assert_same_catalogue(screened, tmp_path)


def test_an_mpirun_from_another_mpi_is_detected(tmp_path):
    environment = os.environ | {"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "0"}
    ended = subprocess.run(run_command(tmp_path), env=environment, capture_output=True, text=True)
    assert ended.returncode == 2
    assert "different MPIs" in ended.stderr


@pytest.mark.parametrize("options", [["--set", "max_complexty=5"], ["--untill", "screen"]])
def test_bad_input_under_mpirun_is_one_message(tmp_path, options):
    command = [*mpirun(2), *run_command(tmp_path, *options)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (ended.returncode, len(ended.stderr.splitlines())) == (2, 1)


@pytest.mark.slow
def test_class_screens_to_the_same_fits_as_the_fast_engine(tmp_path):
    options = ["--set", "max_complexity=5", "--set", "screen.engine=class"]
    subprocess.run([*mpirun(2), *run_command(tmp_path, *options)], check=True)
    catalogue = cosmogen_esr.open_catalogue(tmp_path)
    rows = catalogue.top(100, fold=False)
    assert len(rows) == catalogue.header.counts["passed"]
    assert all(catalogue.find(text).delta_chi2 < 0.5 for text in ("a + D", "a**D", "D**a"))
    for row in rows:
        print(f"{row.formula:12} {row.chi2:9.2f} {row.chi2_fast:9.2f}")
        assert row.engine == "class"
        if row.chi2 < rows[0].chi2 + 300:
            assert row.chi2 == pytest.approx(row.chi2_fast, abs=0.5)
