import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cosmogen_esr.errors import InputError
from cosmogen_esr.likelihoods.observables import CURVES
from cosmogen_esr.likelihoods.own_table import read_own_table
from cosmogen_esr.likelihoods.registry import ensure_data
from cosmogen_esr.settings.data import DataEntry
from tests.likelihoods.flat_universe import Universe, chi2, residuals

HEADER = "z,quantity,value,error\n"
CLEAN = HEADER + "0.51,DM_over_rs,13.588,0.2\n0.9,H,117.5,3\n"
MATRIX = "0.04,-0.3\n-0.3,9\n"
reusing_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def read(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    def read(table, covariance=None, **keys):
        if covariance is not None:
            keys["covariance"] = write("mine.cov", covariance)
        return read_own_table(DataEntry(file=write("mine.csv", table), **keys))

    return read


def saved_otherwise(text):
    german = text.replace(",", ";").replace(".", ",")
    return [
        german,
        german.replace(";", "\t"),
        german.replace(";", "  "),
        '"' + german.strip().replace(";", '","').replace("\n", '"\n"') + '"',
        text.replace(",", " \t "),
        text.replace(",", ", ").replace("-", "−"),
        text.upper().replace("\n", ",,\r\n,,,\r\n"),
        text.replace("\n", "\r"),
        text.encode("utf-8-sig"),
        text.replace(",", "\t").encode("utf-16"),
        f"Mesures de l'été, 2026 (v2)\n\n{german}\n# done\n".encode("cp1252"),
    ]


@pytest.mark.parametrize(
    "table",
    [
        *saved_otherwise(CLEAN),
        CLEAN.replace("\n", "\n\ufeff"),  # files joined end to end
        "# " + CLEAN.replace(",", " ") + "#1.0 H 1 1\n",
        "# z, quantity, value, error\nOur z quantity value error table\n" + CLEAN,
        "z\t\tquantity\tvalue\terror\n0.51\tDM_over_rs 13.588 0.2\n.9\tH\t\t1.175e2\t3 # new\n",
        "Of\tError\tValue\tQuantity\tz\nLRG 1\t0.2\t13.588\tDM_over_rs\t0.51\n\t3\t117.5\tH\t0.9",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, table):
    z, quantity, value, variance, _ = read(table)
    assert (z.tolist(), quantity.tolist()) == ([0.51, 0.9], ["DM_over_rs", "H"])
    assert (value.tolist(), np.sqrt(variance).tolist()) == ([13.588, 117.5], [0.2, 3])


@pytest.mark.parametrize(
    "matrix",
    [
        *saved_otherwise(MATRIX),
        "2\n0.04\n-0.3\n-0.3\n9\n",
        "2,\n0.04,\n-0.3,\n-0.3,\n9,\n",
        "4D-2 -3d-1\n-3D-1 9D+0",
    ],
)
def test_a_covariance_reads_the_same_however_it_was_saved(read, matrix):
    assert read(CLEAN, matrix).covariance.tolist() == [[0.04, -0.3], [-0.3, 9]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0.5,H,90,-2", "mine.csv, row 4: error must be positive"),
        ("\n\n0.5,H,90,0", "row 6: error must be positive"),
        ("0.5,DM_over_rd,13,1", 'row 4: unknown quantity "DM_over_rd". Did you mean "DM_over_rs"'),
        ("0.5,H,90", "row 4: error is missing"),
        ("0.5,H,nan,1", 'row 4: value "nan" is not a number'),
        ("0.5,H,1e300,1", "row 4: value 1e.300 is beyond"),
        ("#DIV/0!,H,90,1", 'row 4: z "#DIV/0!" is not a number'),
        ("#N/A,H,90,1", 'row 4: z "#N/A" is not a number'),
        ("-0.1,H,70,1", "row 4: z must lie between 0 and 100"),
        ("1090,DM_over_rs,94,1", "row 4: z must lie between 0 and 100"),
        ("5e-324,mu,30,1", "row 4: mu needs z above 0"),
        ("0,mu,30,1", "row 4: mu needs z above 0"),
        ('9,H,"1,234.5",50', "row 4: .* no separator of thousands"),
        ('1,H,120,"5\nsee below"', "row 5: .* cannot hold a line break"),
        ("0,5,H,90,1", "row 4: 5 cells, but the header has 4"),
        ('9,H,"1,234",50', 'row 4: "1,234" and "0.51" in row 2 have different decimal marks'),
    ],
)
def test_a_bad_row_is_named(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN + rows)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "is empty"),
        (HEADER, "no measurements"),
        (CLEAN.replace("error", "sigma"), 'row 1: no column is named "error"'),
        (CLEAN.replace("error", "error,Value"), 'row 1: two columns are named "value"'),
        ("0.1,H,70,1\n" + CLEAN, "row 1: a measurement is above the header"),
        (b"PK\3\4\0\0", "not a text file"),
        pytest.param(HEADER + "1,H,120,9\n" * 100_001, "limit of 100,000", id="long"),
        pytest.param(CLEAN + "\n" * 5_000_000, "limit of 5,000,000 lines", id="empty rows"),
        pytest.param("1," * 60_000, "row 1: longer than the limit of 100,000", id="wide"),
    ],
)
def test_a_file_that_is_no_table_is_refused(read, table, message):
    with pytest.raises(InputError, match=message):
        read(table)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ("1 0 0\n0 1 0\n0 0 1", "mine.cov, row 1: its size is 3, not 2. The table has 2"),
        ("0.04 0", "row 1: the matrix ends after 1 rows"),
        (MATRIX + "1,1", "row 3: one row too many"),
        ("0.04 0.7\n0.7 9", "row 2: the covariance is not positive definite"),
        ("0.04 0.6\n0.6 9", "row 2: the covariance is not positive definite"),
        ("# mine\n0.04 0\n0 -9", "row 3: the covariance is not positive definite"),
        ("0.04 0\n0.3 9", "row 1: the covariance is not symmetric"),
        ("0.04 0\n0 x", 'row 2: an entry "x" is not a number'),
        ("0.04 0\n0 1", "row 2: the variance gives an error of 1, less than the table's 3"),
        ("1 0.5\n0.5 1", "looks like a matrix of correlations"),
        ("25 0\n0 0.111", "looks like the inverse"),
        pytest.param("text\n" * 200 + MATRIX, "in its first 200 rows", id="long title"),
    ],
)
def test_a_bad_covariance_is_named_with_its_row(read, matrix, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN, matrix)


def test_a_covariance_may_add_to_the_errors_or_replace_them(read):
    assert read(CLEAN, "1 0\n0 16").covariance[1, 1] == 16
    assert read("z quantity value\n1 H 120", "0,25").covariance.tolist() == [[0.25]]
    assert read(HEADER + "1,H,120,", "4").covariance.tolist() == [[4]]


def test_an_empty_cell_between_tabs_does_not_shift_an_error_into_its_place(read):
    with pytest.raises(InputError, match="row 3: error is missing"):
        read(CLEAN.replace("117.5", "").replace(",", "\t"), MATRIX)


def test_nor_does_a_missing_cell_between_spaces(read):
    header = "z quantity value error year\n"
    with pytest.raises(InputError, match="row 2: a cell is missing"):
        read(header + "0.5 H 3 2016\n0.9 H 117 23 2005")
    assert read(header + "0.5 H 90 3\n0.9 H 117 23 unknown").value.tolist() == [90, 117]


def test_a_comma_that_could_group_thousands_is_never_guessed(read):
    with pytest.raises(InputError, match=r'row 1: "1,225" could be 1\.225 or 1225'):
        read("z quantity value\n1 H 120\n2 H 200", '"1,225",0\n0,"2,500"')
    with pytest.raises(InputError, match='row 2: "1,812" could be'):
        read("z;quantity;value;error\n12;H;1,812;40")
    assert read("z;quantity;value;error\n2,330;DH_over_rs;8,632;0,101").value.tolist() == [8.632]


@reusing_files
@given(st.lists(st.tuples(st.floats(1e-4, 100), st.sampled_from(CURVES)), min_size=1, max_size=8))
def test_each_row_is_compared_with_its_own_quantity(read, rows):
    truth = Universe(w0=-0.8, wa=-0.7)
    values = [float(truth.predict(quantity, z)) for z, quantity in rows]
    lines = (f"{z},{q},{v},{abs(v)}\n" for (z, q), v in zip(rows, values, strict=True))
    likelihood = read(HEADER + "".join(lines)).likelihood()
    assert residuals(likelihood, truth.observables()) == pytest.approx(0, abs=1e-6)


def test_the_hubble_constant_is_h_at_zero(read):
    likelihood = read(HEADER + "0,H,73,1.5").likelihood()
    assert chi2(likelihood, Universe(H0=70).observables()) == pytest.approx(4)


def test_a_free_offset_absorbs_a_shift_of_mu_and_of_nothing_else(read):
    rows = [(0.1, "mu"), (0.4, "H"), (1, "mu")]
    table = HEADER + "".join(f"{z},{q},{Universe().predict(q, z) + 2},1\n" for z, q in rows)
    for free, expected in ((False, 12), (True, 4)):
        likelihood = read(table, free_offset=free).likelihood()
        assert chi2(likelihood, Universe().observables()) == pytest.approx(expected, abs=1e-4)
    with pytest.raises(InputError, match="two rows of mu"):
        read(CLEAN, free_offset=True)


def test_ten_thousand_rows_make_no_dense_matrix(read):
    rows = "".join(f"{z},mu,40,0.1\n" for z in np.linspace(0.01, 2, 10_000))
    likelihood = read(HEADER + rows, free_offset=True).likelihood()
    assert (likelihood.cholesky.shape, likelihood.window.nnz) == ((10_000,), 40_000)


def test_a_table_and_its_covariance_are_cut_together(likelihood_of, tmp_path):
    (tmp_path / "mine.csv").write_text(CLEAN)
    (tmp_path / "mine.cov").write_text(MATRIX)
    cut = likelihood_of('{ file = "mine.csv", covariance = "mine.cov", z_min = 0.6 }')
    expected = ((Universe().hubble(0.9) - 117.5) / 3) ** 2
    assert chi2(cut, Universe().observables()) == pytest.approx(expected, rel=1e-5)


def test_a_table_that_changes_under_a_run_is_refused(campaign_of, tmp_path):
    (tmp_path / "mine.csv").write_text(CLEAN)
    campaign = campaign_of('{ file = "mine.csv" }')
    (tmp_path / "mine.csv").write_text(CLEAN + "1,H,120,5")
    with pytest.raises(InputError, match="has changed"):
        ensure_data(campaign)
