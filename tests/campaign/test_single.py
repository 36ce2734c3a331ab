"""One typed formula: which engine gets it, and what `export` writes."""

import re

import pytest

import cosmogen_esr
from cosmogen_esr import InputError
from cosmogen_esr.campaign import preparing, single


def test_a_misspelt_engine_or_stage_is_not_taken_for_another(tmp_path):
    with pytest.raises(InputError, match='Did you mean "fast"'):
        cosmogen_esr.fit("a", "tensions", engine="Fast")
    for command in (cosmogen_esr.run, cosmogen_esr.evolve):
        with pytest.raises(InputError, match='Did you mean "confirm"'):
            command("tensions", tmp_path, until="confirmed")


@pytest.mark.parametrize(("mass", "engine"), [(0.06, "fast"), (0.371, "class")])
def test_an_exported_best_fit_never_rests_on_another_calibration(
    tmp_path, monkeypatch, mass, engine
):
    engines, real = [], single.fit

    def fit(text, campaign, engine, *more):
        engines.append(engine)
        return real(text, campaign.model_copy(update={"neutrino_mass": 0.06}), "fast", *more)

    monkeypatch.setattr(single, "fit", fit)
    monkeypatch.setattr(preparing, "build_class", lambda _: tmp_path)
    cosmogen_esr.export("a", "tensions", tmp_path / "out", overrides=[f"neutrino_mass={mass}"])
    assert engines == [engine]


def test_cosmic_shear_is_exported_for_class_alone(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(preparing, "ensure_data", lambda _: None)
    monkeypatch.setattr(preparing, "build_class", lambda _: tmp_path)
    at = ["h=0.7", "omega_cdm=0.11", "omega_b=0.022", "n_s=1", "logA=3"]
    status, _, said = cli("export", "a", "--campaign", "kv450", "--output", tmp_path, "--at", *at)
    assert status == 0 and "kv450_cf_likelihood_public" in said and "search" not in said
    assert "omega_cdm = 0.11" in (tmp_path / "model.ini").read_text()
    assert not (tmp_path / "model.param").exists()


@pytest.mark.parametrize("setting", ["neutrino_mass=0.371", "parameters.n_s=0.9137"])
def test_a_long_calibration_is_announced_before_it_starts(cli, monkeypatch, setting):
    def stop(*_):
        raise InputError("it would start here")

    monkeypatch.setattr(preparing, "_calibrate", stop)
    notice = rf"covers this {setting.partition('=')[0].rpartition('.')[2]}, .* 15 CPU-minutes"
    said = cli("fit", "a", "--campaign", "tensions", "--engine", "fast", "--set", setting)[2]
    assert re.search(f"{notice}.*start here", said, re.DOTALL)
    with pytest.warns(UserWarning, match=notice), pytest.raises(InputError, match="start here"):
        cosmogen_esr.fit("a", "tensions", engine="fast", overrides=[setting])
