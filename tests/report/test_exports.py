import csv
import io
import re
import shutil
import subprocess

import pytest

from cosmogen_esr import as_bibtex, as_csv, as_latex, open_catalogue, write_figures
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.report.exports import _escaped
from tests.catalogue.samples import FORMAT_1, HOSTILE, made_up


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports") / HOSTILE.replace("/", "")
    return open_catalogue(made_up(folder, note=HOSTILE, data=HOSTILE.replace("/", "")))


def test_csv_holds_the_leaderboard_to_the_last_digit(cli, hostile):
    lines = list(csv.DictReader(io.StringIO(cli("export", hostile.path, "--format", "csv")[1])))
    for line, row in zip(lines, hostile.top(None), strict=True):
        assert (int(line["id"]), float(line["H0"])) == (row.id, row.derived["H0"])
        assert parse(line["formula"]).codes.tolist() == parse(row.formula).codes.tolist()
        assert line["prior"] == "D and D2 uniform in [-3, 3]"


def test_no_text_in_a_csv_starts_as_a_spreadsheets_formula(hostile):
    frame = hostile.frame().assign(remark=["=1+1", "+1", "@x", "\t=1", "-x\n=1", "a=1", ""])
    cells = [cell for line in csv.reader(io.StringIO(as_csv(frame))) for cell in line]
    texts = [cell for cell in cells if not re.fullmatch(r"-?\d+\.\d+(e-?\d+)?", cell)]
    assert {"(-1)", "(-D)", "'=1+1", "a=1"} <= set(texts)
    assert not [text for text in texts if text.lstrip().startswith(("=", "+", "-", "@"))]


def test_a_latex_table_has_the_papers_columns_and_the_baselines():
    table = as_latex(open_catalogue(FORMAT_1).top(3))
    lines = [line.removesuffix(r" \\").split(" & ") for line in table.splitlines() if " & " in line]
    assert [len(line) for line in lines] == [len(lines[0])] * 5
    assert lines[0][1:6] == [
        "$f(a)$",
        "complexity",
        r"$\chi^2_\mathrm{min}$",
        r"$\Delta\chi^2$",
        "score",
    ]
    assert lines[1][:7] == ["1", "$a - D$", "$5$", "$991.45$", "$-36.42$", "$996.45$", "$2.013$"]
    assert "CDM" in lines[4][0]


def test_latex_specials_stay_text(hostile):
    table = as_latex(hostile.top(by="log_evidence"))
    [caption] = [line for line in table.splitlines() if line.startswith(r"\caption")]
    assert table.isascii()
    assert "uniform in" in caption
    assert r"\input" not in table
    assert not re.search(r"(?<!\\)[$&%#_~\x1b]", caption)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_typesets_the_table_with_no_package(hostile, tmp_path):
    tables = as_latex(hostile.top()) + as_latex(open_catalogue(FORMAT_1).top())
    document = rf"\documentclass{{article}}\begin{{document}}{tables}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document)
    command = [
        "pdflatex",
        "-halt-on-error",
        "-interaction=nonstopmode",
        "-no-shell-escape",
        "paper",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_bibtex_credits_what_the_run_used_and_no_more(hostile):
    text = as_bibtex(open_catalogue(FORMAT_1))
    keys = re.findall(r"^@\w+\{(.+),$", text, re.MULTILINE)
    assert len(keys) == len(set(keys))
    assert text.count("{") == text.count("}")
    assert {"Castelao:2026", "Blas:2011", "Planck:2018V", "Prince:2019"} <= set(keys)
    assert not {"Audren:2013", "Bartlett:2024", "Fortin:2012"} & set(keys)
    assert "Bartlett:2024" in as_bibtex(hostile)
    assert "script" not in as_bibtex(hostile)


@pytest.mark.filterwarnings("ignore:Glyph")  # the font has no escape character
@pytest.mark.parametrize(("form", "magic"), [("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_every_figure_is_written_under_a_plain_name(hostile, tmp_path, form, magic):
    files = write_figures(hostile, tmp_path, form, [12, 40])
    names = {file.stem for file in files}
    assert names >= {"funnel", "pareto", "H0-S8", "w0-wa", "band", "agreement", "rho", "w"}
    assert "residuals-2-bbn" in names
    assert all(re.fullmatch(r"[-\w]+", name) for name in names)
    assert all(file.read_bytes().startswith(magic) for file in files)


def test_a_letter_that_would_need_a_package_is_replaced():
    assert _escaped("é Ж") == r"\'e ?"
