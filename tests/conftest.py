import json

import pytest
from hypothesis import settings

import cosmogen_esr
from cosmogen_esr.cli import main
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.registry import fast_engine
from cosmogen_esr.settings.reader import load_campaign
from tests.support import quietly

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tensions():
    return load_campaign("tensions")


@pytest.fixture(scope="session")
def fast(tensions):
    return fast_engine(tensions, coverage_of(tensions))


@pytest.fixture(scope="session")
def screened(tmp_path_factory):
    """The folder of `tensions` to complexity 7, screened and not confirmed."""
    folder = tmp_path_factory.mktemp("screened")
    cosmogen_esr.run("tensions", folder, until="screen", overrides=["max_complexity=7"])
    return folder


@pytest.fixture(scope="session")
def whole_screen(tmp_path_factory):
    """The whole of `tensions`, screened."""
    return cosmogen_esr.run("tensions", tmp_path_factory.mktemp("whole"), until="screen")


@pytest.fixture
def cli(capsys):
    """Run a command in this process; return its exit status, output and messages."""

    def run(*arguments):
        try:
            main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def as_json(cli):
    """Run a command with --json, which must succeed, and return what it printed."""

    def run(*arguments):
        status, output, error = cli(*arguments, "--json")
        assert status == 0, error
        return json.loads(output, parse_constant=pytest.fail)

    return run


@pytest.fixture
def no_report():
    with quietly():
        yield
