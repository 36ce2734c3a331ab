import json

import pytest

import cosmogen_esr

LATE = ['data=["desi-dr2", "union3"]', "confirm.top=0"]


def test_the_best_rows_keep_their_ids_and_get_the_fits_of_the_new_data(screened, tmp_path):
    best = cosmogen_esr.open_catalogue(screened).top(8)
    rescored = cosmogen_esr.rescore(screened, tmp_path, 8, overrides=LATE)
    assert rescored.header.counts["models"] == 8
    for row in best:
        again = cosmogen_esr.fit(row.formula, "tensions", engine="fast", overrides=LATE)
        assert rescored.row(row.id).formula == rescored.find(row.formula).formula == row.formula
        assert rescored.row(row.id).chi2_by_data == pytest.approx(again.chi2_by_data)
        assert rescored.row(row.id).delta_chi2 == pytest.approx(again.delta_chi2)
    assert [row.name for row in rescored.baselines] == ["ΛCDM", "wCDM", "w0waCDM"]


def test_another_selection_does_not_resume_from_the_last_one(cli, screened, tmp_path):
    options = ["--output", tmp_path, *(word for setting in LATE for word in ("--set", setting))]
    status, output, _ = cli("rescore", screened, "-n", 3, "--all", *options, "--json")
    assert (status, json.loads(output)["counts"]["screened"]) == (0, 3)
    status, _, message = cli("rescore", screened, "-n", 4, *options)
    assert (status, "rescored.models was 3" in message) == (2, True)


@pytest.mark.parametrize("setting", ["ansatz=eos", "grammar=cosmogen-eos", "max_complexity=9"])
def test_settings_that_would_make_other_models_are_refused(cli, screened, tmp_path, setting):
    status, _, message = cli("rescore", screened, "--set", setting, "--output", tmp_path)
    assert (status, "cannot change" in message) == (2, True)


def test_the_source_is_never_overwritten(cli, screened):
    status, _, message = cli("rescore", screened, "--output", screened)
    assert (status, "Choose another --output" in message) == (2, True)


def test_find_does_not_blame_complexity_for_a_model_that_was_not_rescored(cli, screened, tmp_path):
    cosmogen_esr.rescore(screened, tmp_path, 2, overrides=LATE)
    assert "not among the models" in cli("find", tmp_path, "D*a - log(D*a)")[1]
