"""A cache that is full, read-only or damaged. None of these tests touches the real one."""

import ast
import hashlib
import os
import shutil
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest

from cosmogen_esr import compiled
from cosmogen_esr.cache import PACKAGE, cache_path
from cosmogen_esr.campaign import preparing
from cosmogen_esr.cli.failures import of_the_system
from cosmogen_esr.compiled import kernel
from cosmogen_esr.cosmology.history import history_of
from cosmogen_esr.cosmology.parameters import PLANCK
from cosmogen_esr.downloads import Archive
from cosmogen_esr.engines import class_build
from cosmogen_esr.engines.calibration import Coverage, coverage_of, load_calibration
from cosmogen_esr.engines.class_solver import ClassSolver, shared_input
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.likelihoods.files import ensure_files
from cosmogen_esr.likelihoods.registry import CARRIER, load_measurements
from cosmogen_esr.progress import no_progress
from cosmogen_esr.settings.reader import load_campaign
from tests.support import assert_same_catalogue


def _twice(number):
    return 2 * number


@pytest.fixture
def things(monkeypatch, tmp_path):
    """For each kind of file: what makes or reads it, and where it then is in the cache."""
    wheel, made = CARRIER.get(), []
    monkeypatch.setattr(
        "cosmogen_esr.likelihoods.files.CARRIER", SimpleNamespace(get=lambda _: wheel)
    )

    (tmp_path / "x.whl").write_bytes(content := b"an archive" * 1000)
    archive = Archive("x", "x.whl", hashlib.sha256(content).hexdigest())

    monkeypatch.setattr(ClassSolver, "__call__", lambda *_: made.append("mock") or np.arange(9.0))
    solver = ClassSolver(shared_input("ppf", 0.06), 1)
    history = history_of("fluid", parse("1"), np.empty(0))

    def compile_twice():
        twice = kernel(_twice)
        answer = twice(21)
        made.extend(["kernel"] * sum(twice.stats.cache_misses.values()))
        return answer

    with zipfile.ZipFile(tmp_path / "class.zip", "w") as source:
        tree = class_build.SOURCE.file_name.removesuffix(".tar.gz")
        source.writestr(f"{tree}/Makefile", "class:\n\tseq 2000 > class && mkdir python-build\n")
        source.writestr(f"{tree}/setup.py", "")
    monkeypatch.setattr(class_build, "_patch", lambda _: made.append("build"))
    small = SimpleNamespace(file_name=class_build.SOURCE.file_name, get=lambda _: source.filename)
    monkeypatch.setattr(class_build, "SOURCE", small)

    return SimpleNamespace(
        made=made,
        kernel=(compile_twice, "kernels/*/*"),
        mock=(lambda: solver.cached(history, PLANCK).tolist(), "mocks/*[!k]"),
        parsed=(lambda: repr(load_measurements("desi-dr2")), "data/*/parsed.bin"),
        data=(lambda: [x.read_bytes() for x in ensure_files("desi-dr2")], "data/desi-dr2/*"),
        archive=(lambda: archive.get(tmp_path).read_bytes(), "archives/*"),
        build=(lambda: (class_build.ensure_class() / "class").read_bytes(), "class/*/class"),
        seal=(lambda: (class_build.ensure_class() / "class").read_bytes(), "class/*/checksum"),
    )


@pytest.fixture
def cache(things, monkeypatch, tmp_path):
    monkeypatch.setenv("COSMOGEN_ESR_CACHE", str(tmp_path / "disk" / "cache"))
    return cache_path()


@pytest.mark.parametrize("kind", ["kernel", "mock", "parsed", "data", "archive", "build", "seal"])
def test_a_damaged_file_is_made_again_once(things, cache, damage, kind):
    use, pattern = getattr(things, kind)
    expected, made = use(), list(things.made)
    damage(file := min(cache.glob(pattern)))
    damaged = file.read_bytes()
    assert use() == use() == expected
    assert file.read_bytes() != damaged
    assert things.made == 2 * made


def test_a_kernel_of_another_signature_is_never_loaded(cache):
    """Two ranks that each save one at the same time would both take Numba's first file."""
    ranks = kernel(_twice), kernel(_twice)
    assert (ranks[0](1), ranks[1](1.25)) == (2, 2.5)
    one, other = cache.glob("kernels/*/*")
    shutil.copy(one, other)
    assert (kernel(_twice)(1), kernel(_twice)(1.25)) == (2, 2.5)


def test_the_key_of_the_kernels_follows_every_import_that_they_can_use():
    """It reads lines of one form. A kernel sees only what its module imports at the top."""
    sources = [x for x in PACKAGE.rglob("*.py") if "cosmogen_esr.compiled import" in x.read_text()]
    assert len(sources) > 30
    for source in sources:
        text = source.read_text()
        tops = [x for x in ast.parse(text).body if isinstance(x, ast.Import | ast.ImportFrom)]
        ours = [x for x in tops if "cosmogen_esr" in ast.unparse(x) or getattr(x, "level", 0)]
        assert len(compiled._IMPORT.findall(text)) == len(ours), source
        for node in ours:
            stem = PACKAGE.parent.joinpath(*node.module.split("."))
            stems = [stem / alias.name for alias in node.names] if stem.is_dir() else [stem]
            sources += {x.with_suffix(".py") for x in stems} - set(sources)


def test_a_damaged_calibration_is_made_again(cache, damage, monkeypatch):
    campaign = load_campaign("tensions", ['data=["kids1000-s8"]', "check=[]", "neutrino_mass=0.3"])
    coverage, made = coverage_of(campaign), []

    def calibrate(_coverage, _limit, target, *_):
        made.append(shutil.copy(Coverage("ppf").file, target))

    monkeypatch.setattr(preparing, "_calibrate", calibrate)
    for is_damaged in (False, False, True):
        load_calibration.cache_clear()
        if is_damaged:
            damage(coverage.file)
        preparing.check(campaign, ["fast"])
        preparing.ensure_calibration(campaign, None, lambda *_: None)
        assert len(made) == 1 + is_damaged
    assert coverage.file.read_bytes() == Coverage("ppf").file.read_bytes()
    load_calibration.cache_clear()


@pytest.mark.parametrize("fault", ["fill", "protect"])
@pytest.mark.parametrize("kind", ["kernel", "mock", "parsed"])
def test_what_only_saves_time_needs_no_cache(disk, things, cache, kind, fault):
    use, pattern = getattr(things, kind)
    expected = use()
    min(cache.glob(pattern)).unlink()
    getattr(disk, fault)()
    assert use() == expected
    assert not list(cache.glob(pattern))


@pytest.mark.parametrize(("fault", "cause"), [("fill", "No space"), ("protect", "Read-only")])
@pytest.mark.parametrize("kind", ["data", "archive", "build"])
def test_what_must_be_cached_and_cannot_be_is_named(disk, things, cache, kind, fault, cause):
    use, pattern = getattr(things, kind)
    expected = use()
    min(cache.glob(pattern)).write_bytes(b"")
    getattr(disk, fault)()
    with pytest.raises(OSError, match=cause) as raised:
        use()
    message = of_the_system(raised.value)
    assert message.startswith(str(cache)) and "Set COSMOGEN_ESR_CACHE" in message
    if fault == "fill":
        disk.clear()
        assert use() == expected


@pytest.mark.parametrize("room", [0, 2 * 4096], ids=["unpacking", "compiling"])
def test_a_full_temporary_folder_is_not_blamed_on_the_compiler(
    disk, things, monkeypatch, tmp_path, room
):
    monkeypatch.setenv("COSMOGEN_ESR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(disk.path))
    disk.fill(but=room)
    with pytest.raises(OSError, match=f"No space left on device: '{disk.path}"):
        preparing.build_class(no_progress)
    assert not class_build.is_built()


def test_a_warm_read_only_cache_simply_works(screened, mount, tmp_path):
    view = mount(tmp_path / "cache", "--bind", "-o", "ro", cache_path())
    code = "import cosmogen_esr.cli as cli, tests.support as x; x.quietly().start(); cli.main()"
    command = [sys.executable, "-c", code, "run", "tensions", "--output", tmp_path / "run"]
    command += ["--until", "screen", "--set", "max_complexity=7"]
    environment = os.environ | {"COSMOGEN_ESR_CACHE": str(view)}
    subprocess.run(command, cwd=PACKAGE.parent, env=environment, check=True)
    assert_same_catalogue(screened, tmp_path / "run")


@pytest.mark.slow
def test_class_runs_from_a_read_only_cache(cli, mount, tmp_path, monkeypatch):
    command = "evaluate", "1", "--campaign", "tensions", "--at", "h=0.68", "omega_cdm=0.12"
    expected = cli(*command)
    view = mount(tmp_path / "cache", "--bind", "-o", "ro", cache_path())
    monkeypatch.setenv("COSMOGEN_ESR_CACHE", str(view))
    assert cli(*command)[:2] == (0, expected[1])
