import pickle
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import cosmogen_esr
from cosmogen_esr.catalogue.finding import finding
from tests.catalogue.samples import HOSTILE, made_up

ROOT = Path(__file__).parents[2]


def test_a_frame_holds_what_the_rows_do(eos):
    frame = eos.frame()
    for row in eos.rows(frame.index):
        line = frame.loc[row.id].replace(np.nan, None)
        assert (line.formula, line.status, line.reason) == (
            row.formula,
            row.status,
            row.reason or "",
        )
        assert (line.delta_chi2, line.n_parameters) == (row.delta_chi2, row.n_parameters)
        assert (row.parameters.get("D2"), row.derived.get("H0")) == (line.D2, line.H0)
        assert line["check.pantheon-plus"] == row.check.get("pantheon-plus")
    assert set(frame.prior) == {"D and D2 uniform in [-3, 3]"}
    assert eos.top(3).frame().index.tolist() == [11, 2, 12]
    assert eos.frame("H0 > 99").columns.equals(frame.columns)


def test_rows_can_be_pickled(eos):
    assert pickle.loads(pickle.dumps(eos.top())) == eos.top()


def test_residuals_are_stored_for_the_leaderboard(eos):
    panel, _ = eos.residuals()
    assert list(panel.models) == [row.id for row in eos.top()]
    assert panel.lambda_cdm == pytest.approx([1.5, -1, 0.5, 0.2])
    assert panel.models[12] == pytest.approx(panel.lambda_cdm / 5)


def test_jupyter_gets_typeset_formulas_and_escaped_text(tmp_path):
    catalogue = cosmogen_esr.open_catalogue(made_up(tmp_path, data=HOSTILE))
    for shown in (catalogue, catalogue.row(11)):
        html = shown._repr_html_()
        assert "<mfrac>" in html
        assert "&lt;script&gt;" in html
        assert "<script" not in html
    assert catalogue.top(4)._repr_html_().count("<math") == 4


def test_every_public_name_loads():
    assert all(callable(getattr(cosmogen_esr, name)) for name in cosmogen_esr.__all__)


def test_the_manuals_h5py_example_prints_the_best_model(screened):
    example = (ROOT / "docs/catalogue.md").read_text().split("```python")[1].split("```")[0]
    code = example.replace("runs/tensions", str(screened))
    done = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)
    assert done.stdout.startswith(cosmogen_esr.open_catalogue(screened).top(1, "score")[0].formula)


@pytest.mark.usefixtures("screened")  # which compiles the kernels
def test_the_example_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "examples/browsing.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    kinds = [kind for output in outputs for kind in output.get("data", ())]
    assert [kinds.count(kind) for kind in ("text/html", "image/png", "text/latex")] == [5, 2, 1]
    assert (tmp_path / "runs/example/report.html").exists()


def test_when_lambda_cdm_wins_the_finding_names_the_next_model(eos):
    first, *_ = finding(eos, eos.rows([2, 12]))
    assert "is ΛCDM itself. The next is w(a) = D + D2*a at D = −1.6 and D2 = 0.8." in first
    assert "Δχ² = −12.0 with 2 more parameters, and a description that is 0.2 nats longer" in first
