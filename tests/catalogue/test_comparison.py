import json
import shutil

import pytest

import cosmogen_esr
from cosmogen_esr.catalogue import entrants
from cosmogen_esr.errors import InputError
from cosmogen_esr.inference import blocks
from tests.catalogue.samples import FORMAT_1, change_header
from tests.support import quietly

GP = ["evolve.models=150", "evolve.offspring=25", "evolve.max_complexity=8", "evolve.tournament=4"]


@pytest.fixture(scope="module")
def searches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("searches")
    with quietly():
        return [
            cosmogen_esr.evolve(
                "tensions", folder / f"gp{seed}", until="screen", overrides=[*GP, f"seed={seed}"]
            )
            for seed in range(3)
        ]


@pytest.fixture(scope="module")
def compared(screened, searches):
    return cosmogen_esr.compare([screened, *searches])


def held(catalogue, rows):
    """Count by `find`, one formula at a time."""
    found = (catalogue.find(row.formula) for row in rows)
    return sum(row is not None and row.status == "ok" for row in found)


def test_recall_rank_and_overlap_are_what_find_gives(screened, searches, compared):
    truth, search, result = cosmogen_esr.open_catalogue(screened), searches[0], compared[1]
    every = truth.top(1000, fold=False)
    assert result.top10_found == held(search, every[:10])
    assert 10 < result.top100_found == held(search, every[:100]) < 100
    assert result.distinct100_found == held(search, truth.top(100))
    assert result.overlap[0] == held(truth, search.top(1000, fold=False)) == compared[0].overlap[1]
    assert every[result.best_rank - 1].score == truth.find(result.best.formula).score
    spelled_alike = set(truth.models["formula"]) & set(search.models["formula"])
    assert result.overlap[0] > len(spelled_alike)


def test_catalogues_that_are_read_in_pieces_compare_the_same(
    screened, searches, compared, monkeypatch
):
    for module, name, rows in [
        (entrants, "_HELD", 0),
        (entrants, "_PIECE", 100),
        (blocks, "BLOCK_ROWS", 128),
    ]:
        monkeypatch.setattr(module, name, rows)
    catalogues = [cosmogen_esr.open_catalogue(x) for x in (screened, *(x.path for x in searches))]
    assert cosmogen_esr.compare(catalogues) == compared
    kept = [column for catalogue in catalogues for column in catalogue.models._read.values()]
    assert all(column.itemsize == column.ndim == 1 for column in kept)


def test_the_truth_holds_all_of_itself(compared):
    truth = compared[0]
    assert (truth.best_rank, truth.top10_found, truth.top100_found) == (1, 10, 100)
    assert (truth.search, truth.proposals, truth.seeds) == ("enumerate", None, None)


def test_shares_progress_and_scatter_describe_the_searches(searches, compared):
    for search, result in zip(searches, compared[1:], strict=True):
        lost = result.duplicate_share + result.unphysical_share + result.oversized_share
        assert (1 - lost) * result.proposals == pytest.approx(150) == result.evaluations
        scores = [row.score for row in search.rows(search.models["id"]) if row.status == "ok"]
        assert all(best == min(scores[:count]) for count, best in result.progress)
        assert result.progress[-1][1] == result.best.score == min(scores)
    seeds = compared[1].seeds
    assert seeds.runs == ["gp0", "gp1", "gp2"]
    assert seeds.spread["top100_found"].median == sorted(x.top100_found for x in compared[1:])[1]


def test_the_command_gives_json_tables_and_plots(cli, screened, searches, tmp_path):
    paths = [screened, *(search.path for search in searches)]
    status, output, _ = cli("compare", *paths, "--json", "--by", "log_evidence")
    results = json.loads(output)
    assert (status, [result["evaluations"] for result in results[1:]]) == (0, [150] * 3)
    assert all(x["best_value"] == x["best"]["log_evidence"] for x in results)
    assert all(0 < x["distinct_models"] <= x["evaluations"] for x in results)
    output = cli("compare", *paths, "--plots", tmp_path / "plots", "--format", "png")[1]
    assert "Scatter between the seeds of gp0, gp1, gp2" in output
    assert len(list((tmp_path / "plots").glob("*.png"))) == 5


def with_settings(source, folder, **changes):
    shutil.copy(source / "catalogue.h5", folder)
    return change_header(folder, "campaign", **changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data": ["sh0es"]}, r'data is \[.*\] and \["sh0es"\]'),
        ({"parameters": {"n_s": 0.96}}, "parameters.n_s is 0.9649 and 0.96"),
        ({"pretest": {"max_penalty": 5}}, "pretest.max_penalty"),
        ({"ansatz": "eos"}, "ansatz"),
        ({"mock": {"error_scale": 0.1}}, "mock.error_scale"),
    ],
)
def test_other_data_or_settings_are_refused_by_name(screened, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        cosmogen_esr.compare([screened, with_settings(screened, tmp_path, **changes)])


def test_the_order_of_data_and_the_way_of_searching_may_differ(screened, tmp_path):
    data = cosmogen_esr.open_catalogue(screened).header.campaign["data"][::-1]
    other = with_settings(screened, tmp_path, data=data, seed=4, rank_by="chi2", note="")
    assert cosmogen_esr.compare([screened, other])[1].top100_found == 100


def test_a_catalogue_of_the_first_format_can_be_compared(screened):
    old = cosmogen_esr.compare([screened, FORMAT_1])[1]
    assert old.overlap[0] == old.evaluations == old.overlap[1] > 40
