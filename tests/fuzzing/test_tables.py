"""The readers of a user's table and covariance."""

import csv
import io
import re

import numpy as np
from hypothesis import strategies as st

from cosmogen_esr.likelihoods.observables import CURVES
from cosmogen_esr.likelihoods.own_table import read_own_table
from cosmogen_esr.settings.data import DataEntry
from tests.fuzzing.harness import attempt, fuzz, mutations

COLUMNS = ("z", "quantity", "value", "error")
ROW = st.tuples(
    st.floats(1e-9, 100), st.sampled_from(CURVES), st.floats(-1e6, 1e6), st.floats(1e-6, 1e6)
)
ROWS = st.lists(ROW, min_size=1, max_size=4)
STYLE = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t| "),
        "mark": st.sampled_from(".,"),
        "minus": st.sampled_from("-−"),
        "number": st.sampled_from(["{:.17g}", "{:.16E}", "{:+.17g}"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "newline": st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\n# 1 H 2 3\n"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "title": st.sampled_from(["", "sep=;\n", "Données de l'été 2026\n\n", "# z value\n"]),
        "trailing": st.integers(0, 2),
        "order": st.permutations(range(5)),
        "case": st.sampled_from([str, str.upper, str.title]),
        "note": st.sampled_from(["a", "Schöneberg, 2024; fig. 2", '5" seeing', "2020"]),
    }
)


def saved(rows, style):
    """Return the bytes that a spreadsheet with these settings would write."""
    minus = "-" if style["encoding"] == "cp1252" else style["minus"]

    def cell(x):
        if isinstance(x, str):
            return style["case"](x)
        return style["number"].format(x).replace(".", style["mark"]).replace("-", minus)

    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=style["delimiter"], quoting=style["quoting"], lineterminator="\n"
    )
    writer.writerows([*map(cell, row), *[""] * style["trailing"]] for row in rows)
    whole = style["title"] + text.getvalue().replace("\n", style["newline"])
    return whole.encode(style["encoding"])


def saved_table(rows, style):
    noted = [(*COLUMNS, "note"), *((*row, style["note"]) for row in rows)]
    return saved([[row[i] for i in style["order"]] for row in noted], style)


def read(folder, table, covariance=None):
    (folder / "mine.csv").write_bytes(table)
    (folder / "mine.cov").write_bytes(covariance or b"")
    matrix = None if covariance is None else str(folder / "mine.cov")
    found = read_own_table(DataEntry(file=str(folder / "mine.csv"), covariance=matrix))
    likelihood = found.likelihood()
    for part in (likelihood.data, likelihood.cholesky, likelihood.window.data):
        assert np.isfinite(part).all()
    return found


def rows_of(table):
    return list(zip(table.z, table.quantity, table.value, table.covariance, strict=True))


def is_ambiguous(refusal, style):
    return style["mark"] == "," and re.search(r'"[-+]?\d+,\d{3}" could be', refusal)


@fuzz(st.tuples(ROWS, STYLE), quick=60, long=3000, outcomes=["read"])
def test_a_messy_table_gives_the_numbers_that_were_saved(example, tmp_path):
    rows, style = example
    table, refusal = attempt(read, tmp_path, saved_table(rows, style))
    if refusal:
        assert is_ambiguous(refusal, style)
        return "refused"
    assert rows_of(table) == [(*row[:3], row[3] * row[3]) for row in rows]


@fuzz(st.tuples(ROWS, STYLE, st.floats(-0.3, 0.9)), quick=60, long=3000, outcomes=["read"])
def test_a_messy_covariance_gives_the_numbers_that_were_saved(example, tmp_path):
    rows, style, correlation = example
    errors = np.array([row[3] for row in rows])
    matrix = np.outer(errors, errors) * np.where(np.eye(len(rows)), 1, correlation)
    is_flat = style["order"][0] == 0 and len(rows) > 1
    lines = [[str(len(rows))], *matrix.reshape(-1, 1).tolist()] if is_flat else matrix.tolist()
    table, refusal = attempt(read, tmp_path, saved_table(rows, style), saved(lines, style))
    if refusal:
        assert is_ambiguous(refusal, style)
        return "refused"
    assert table.covariance.tolist() == matrix.tolist()


SLIPS = ["", "nan", "-inf", "n/a", "#N/A", "#DIV/0!", "1e999", "1.5.2", "1,234.5", "~3", "1_0", "-"]
SLIP = st.tuples(st.integers(0, 3), st.integers(0, 3), st.sampled_from(SLIPS))


@fuzz(st.tuples(ROWS, STYLE, SLIP), quick=100, long=4000, outcomes=["refused"])
def test_one_spoilt_cell_is_refused_by_its_row(example, tmp_path):
    rows, style, (place, column, slip) = example
    rows = [*map(list, rows), [0.5, "H", 90.5, 2.5]]
    rows[place % len(rows)][column] = slip
    style = style | {"title": "", "newline": "\n", "case": str}
    refusal = attempt(read, tmp_path, saved_table(rows, style))[1]
    assert f"mine.csv, row {place % len(rows) + 2}: " in (refusal or "")
    return "refused"


CLEAN = "z,quantity,value,error\n0.51,DM_over_rs,13.588,0.2\n0.9,H,117.5,3\n1.5,mu,45.25,0.5\n"
MATRIX = "0.04,-0.3,0\n-0.3,9,0.25\n0,0.25,0.5\n"
PIECES = [*'",;|.-#e 09', "", "e-323", "e300", "H", "z", "9" * 400, "x" * 200_000]


def separated(text):
    return st.sampled_from(",;\t ").map(lambda delimiter: text.replace(",", delimiter))


@fuzz(mutations(separated(CLEAN), PIECES), quick=200, long=12_000)
def test_damage_to_a_table_changes_no_other_row(text, tmp_path):
    table, refusal = attempt(read, tmp_path, text.encode())
    if refusal:
        assert re.search(r"mine.csv(, row \d+: | is not a text| has no measurements)", refusal)
        return "refused"
    lines = re.sub(r"[;\t ]", ",", text).split("\n")
    for line in set(CLEAN.splitlines()[1:]) & set(lines):
        z, quantity, value, error = line.split(",")
        assert (float(z), quantity, float(value), float(error) ** 2) in rows_of(table)


@fuzz(mutations(separated(MATRIX), PIECES), quick=200, long=12_000)
def test_a_damaged_covariance_is_refused_or_is_still_one(text, tmp_path):
    table, refusal = attempt(read, tmp_path, CLEAN.encode(), text.encode())
    if refusal:
        assert re.search(r"mine.cov(, row \d+: | is not a text| has no row)", refusal)
        return "refused"
    assert (table.covariance == table.covariance.T).all()
    assert (np.diag(table.covariance) >= 0.81 * np.array([0.04, 9, 0.25])).all()
