import pytest

from cosmogen_esr import open_catalogue
from tests.catalogue.samples import FORMAT_1, made_up


@pytest.fixture(scope="session")
def fluid():
    return open_catalogue(FORMAT_1)


@pytest.fixture(scope="session")
def eos(tmp_path_factory):
    return open_catalogue(made_up(tmp_path_factory.mktemp("eos")))
