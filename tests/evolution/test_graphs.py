import json

import networkx as nx
import pytest

import cosmogen_esr
from cosmogen_esr.errors import InputError
from cosmogen_esr.evolution import landscape as landscapes
from cosmogen_esr.evolution.trees import Genetics, seeded
from cosmogen_esr.expressions.formulas import Formulas
from tests.expressions.spaces import GRAMMAR, texts
from tests.support import quietly


@pytest.fixture(scope="module")
def refined(tmp_path_factory):
    overrides = ["max_complexity=6", "refine.generations=5"]
    folder = tmp_path_factory.mktemp("refined")
    with quietly():
        return cosmogen_esr.run("tensions", folder, until="refine", overrides=overrides)


@pytest.fixture(scope="module")
def graph(screened):
    return cosmogen_esr.landscape(screened)


def test_each_lineage_leads_back_to_one_enumerated_seed(refined):
    whole = cosmogen_esr.lineage(refined)
    assert nx.is_branching(whole)
    for model, origin in whole.nodes(data="origin"):
        assert (origin == "enumerated") == (whole.in_degree(model) == 0)
    line = nx.dag_longest_path(whole)
    assert len(line) > 2
    assert sorted(cosmogen_esr.lineage(refined, line[-1])) == line
    assert [refined.row(model).parents for model in line[1:]] == [[model] for model in line[:-1]]


def test_a_lineage_is_shown_and_exported(cli, refined, tmp_path):
    last, file = refined.row(refined.models["id"][-1]), tmp_path / "line.graphml"
    status, output, _ = cli("lineage", refined.path, last.id, "--output", file)
    assert status == 0
    assert "seed" in output.splitlines()[2]
    assert last.formula in output.splitlines()[-1]
    read = nx.read_graphml(file, node_type=int)
    assert read.nodes[last.id]["formula"] == last.formula
    assert read.edges[last.parents[0], last.id] == {"step": "mutation"}


def test_neighbours_are_the_models_that_deaps_mutations_reach(screened, graph):
    catalogue, genetics = cosmogen_esr.open_catalogue(screened), Genetics(GRAMMAR)
    model = catalogue.find("D**a").id
    tree = genetics.tree(catalogue.models["codes"][model])
    with seeded(0):
        trees = [mutate(tree) for mutate in genetics.mutations[:3] for _ in range(1500)]
    rows = map(catalogue.find, set(texts(Formulas(genetics.codes(trees, 8)))))
    reached = {row.id for row in rows if row and row.status == "ok"} - {model}
    assert len(reached) > 20
    assert reached <= set(graph[model])
    assert not graph.has_edge(catalogue.find("a + D").id, catalogue.find("exp(D/a)").id)


def test_stepping_to_the_best_neighbour_ends_at_each_models_optimum(graph):
    chi2 = {model: (x, model) for model, x in graph.nodes(data="chi2")}
    for start, basin in graph.nodes(data="basin"):
        here = start
        while (step := min([here, *graph[here]], key=chi2.get)) != here:
            here = step
        assert here == basin
        assert graph.nodes[start]["is_optimum"] == (here == start)


def test_the_best_models_alone_have_the_same_basins(cli, screened, graph, tmp_path):
    file = tmp_path / "best.graphml"
    found = json.loads(cli("landscape", screened, "-n", 60, "--output", file, "--json")[1])
    best = nx.read_graphml(file, node_type=int)
    assert all(cells == graph.nodes[model] for model, cells in best.nodes(data=True))
    assert sum(optimum["basin"] for optimum in found["optima"]) == found["models"] == 60
    assert found["optima"][0]["rank"] == 1


def test_graphs_that_cannot_be_made_are_refused(screened, refined, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no evolved model"):
        cosmogen_esr.lineage(screened)
    with pytest.raises(InputError, match="no model 99999"):
        cosmogen_esr.lineage(refined, 99999)
    with pytest.raises(InputError, match=r"must be a \.graphml file"):
        cosmogen_esr.landscape(screened, output=tmp_path / "absent/graph.graphml")
    monkeypatch.setattr(landscapes, "MOST_NODES", 100)
    with pytest.raises(InputError, match="up to 100"):
        cosmogen_esr.landscape(screened)
