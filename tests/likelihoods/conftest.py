import pytest

from cosmogen_esr.likelihoods.registry import fitted_data
from cosmogen_esr.settings.reader import load_campaign


@pytest.fixture
def campaign_of(tmp_path):
    """Return the campaign whose data are these TOML entries."""

    def load(*entries, more=""):
        (tmp_path / "c.toml").write_text(f"data = [{', '.join(entries)}]\n{more}", encoding="utf-8")
        return load_campaign(tmp_path / "c.toml")

    return load


@pytest.fixture
def likelihood_of(campaign_of):
    def load(*entries):
        (likelihood,) = fitted_data(campaign_of(*entries)).values()
        return likelihood

    return load
