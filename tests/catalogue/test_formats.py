"""Catalogues that earlier releases wrote open whole, and a bad file gets one message."""

import gzip
import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest

from cosmogen_esr import InputError, open_catalogue
from tests.catalogue.samples import FORMAT_1, FORMAT_2, change_header, made_up

STORED = {1: FORMAT_1, 2: FORMAT_2}
BEST = {1: ("a - D", "-(D - a)", "991.45"), 2: ("a**D + D2", "D + a^D2", "1638.12")}


def unpacked(number, folder):
    if number == 1:
        shutil.copy(FORMAT_1 / "catalogue.h5", folder)
    else:
        content = gzip.decompress((FORMAT_2 / "catalogue.h5.gz").read_bytes())
        (folder / "catalogue.h5").write_bytes(content)
    return folder


@pytest.fixture(params=STORED)
def number(request):
    return request.param


@pytest.fixture
def folder(number, tmp_path):
    return unpacked(number, tmp_path)


def stored_rows(number):
    return pd.read_csv(STORED[number] / "rows.csv", index_col="id")


def test_every_column_is_what_plain_h5py_reads(number, folder):
    catalogue, columns = open_catalogue(folder), {}
    with h5py.File(folder / "catalogue.h5") as file:
        file["models"].visititems(lambda name, x: columns.update({name: x}))
        columns = {name: x[()] for name, x in columns.items() if isinstance(x, h5py.Dataset)}
    assert (catalogue.format, len(columns)) == (number, {1: 33, 2: 51}[number])
    np.testing.assert_equal({name: catalogue.models[name] for name in columns}, columns)


def test_the_frame_has_every_value_that_was_stored_beside_it(number, folder):
    frame = open_catalogue(folder).frame()
    for name, column in stored_rows(number).items():
        if pd.api.types.is_numeric_dtype(frame[name]):
            stored = column.astype(frame[name].dtype)
            np.testing.assert_allclose(frame[name], stored, rtol=1e-12, err_msg=name)
        else:
            assert frame[name].astype(str).tolist() == column.fillna("").tolist(), name


def test_the_printed_rows_have_those_values_too(as_json, number, folder):
    rows = as_json("top", folder, "--all", "-n", 100, "--where", "status != 'pending'")
    printed = pd.json_normalize(rows).set_index("id").sort_index()
    printed.columns = printed.columns.str.replace(r"^(parameters|derived)\.", "", regex=True)
    expected = stored_rows(number).select_dtypes("number").dropna(axis=1, how="all")
    expected = expected.replace(np.inf, np.nan)  # JSON has no infinity
    np.testing.assert_allclose(printed[expected.columns].astype(float), expected, rtol=1e-7)


def test_every_browsing_command_opens_it(cli, number, folder):
    best, spelling, chi2 = BEST[number]
    commands = [("top",), ("top", "--all"), ("pareto",), ("show", best), ("find", spelling)]
    for command, *more in [*commands, ("compare", folder)]:
        for form in ([], ["--json"]):
            status, output, _ = cli(command, folder, *more, *form)
            assert status == 0 and best in output
    assert "local optima" in cli("landscape", folder, "-n", 20)[1]
    assert cli("info", folder)[1].split()[:2] == ["format", str(number)]
    for name in ("a.csv", "a.tex", "a.bib", "a.html"):
        command = "report" if name == "a.html" else "export"
        assert cli(command, folder, "--output", folder / name)[0] == 0
        assert ("1104.2933" if name == "a.bib" else chi2[:-1]) in (folder / name).read_text()


def test_format_2_keeps_its_baselines_lineages_and_residuals(as_json, tmp_path):
    """The figures are those that its run printed."""
    catalogue = open_catalogue(unpacked(2, tmp_path))
    baselines = [(x.name, x.engine, round(x.chi2, 2), x.rank) for x in catalogue.baselines]
    assert baselines == [
        ("ΛCDM", "class", 1645.32, 6),
        ("wCDM", "class", 1639.49, 4),
        ("w0waCDM", "class", 1638.12, 2),
    ]
    line = [(row["id"], row["parents"]) for row in as_json("lineage", tmp_path, 72)]
    assert line == [(13, []), (63, [13]), (72, [63])]
    *_, sh0es = panels = catalogue.residuals()
    assert (len(panels), sh0es.data) == (6, "sh0es (not fitted)")
    check = sh0es.models[63][0] ** 2 - sh0es.lambda_cdm[0] ** 2
    assert check == pytest.approx(catalogue.row(63).check["sh0es"], abs=0.1)


def edited(change):
    def damage(path):
        with h5py.File(path, "r+") as file:
            change(file)

    return damage


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def spoil_values(name):
    def damage(path):
        with h5py.File(path) as file:
            offset = file[name].id.get_chunk_info(0).byte_offset
        overwrite(path, offset, b"\x55")

    return damage


def zero_a_columns_header(path):
    with h5py.File(path) as file:
        offset = h5py.h5o.get_info(file["models/derived/H0"].id).addr
    overwrite(path, offset, bytes(16))


def shorten_a_column(file):
    file["models/family"] = file["models"].pop("family")[1:]


def foreign(path):
    with h5py.File(path, "w") as file:
        file["models"] = [1, 2]


DAMAGES = {
    "absent": (lambda path: path.unlink(), "there is no catalogue"),
    "empty": (lambda path: path.write_bytes(b""), "not an HDF5 file"),
    "text": (lambda path: path.write_text("z,mu\n"), "not an HDF5 file"),
    "foreign": (foreign, "another program"),
    "truncated": (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "truncated"),
    "later": (edited(lambda file: file.attrs.update(format=3)), "has format 3"),
    "no table": (edited(lambda file: file.pop("baselines")), "damaged"),
    "no column": (edited(lambda file: file.pop("models/codes")), "lacks the column codes"),
    "short column": (edited(shorten_a_column), "differ in length"),
    "no key": (edited(lambda file: file.attrs.update(counts="{}")), "counts lacks"),
    "no JSON": (edited(lambda file: file.attrs.update(campaign="{")), "damaged"),
    "header": (zero_a_columns_header, "damaged"),
    "values": (spoil_values("models/status"), "damaged, in column status"),
}


@pytest.mark.parametrize("name", DAMAGES)
def test_every_command_refuses_a_bad_file_with_the_cause(cli, tmp_path, name):
    damage, cause = DAMAGES[name]
    damage(path := unpacked(2, tmp_path) / "catalogue.h5")
    output = tmp_path / "out"
    for command, *more in [
        *((x,) for x in ("info", "top", "pareto", "landscape", "significance")),
        *((x, 63) for x in ("show", "lineage")),
        ("find", "a"),
        ("compare", path),
        ("export", "--format", "csv"),
        ("export", 63, "--output", output),
        *((x, "--output", output) for x in ("report", "figures", "rescore")),
    ]:
        status, printed, error = cli(command, path, *more)
        assert (status, printed, len(error.splitlines())) == (2, "", 1), command
        assert cause in error
    assert not output.exists()


def test_damage_to_a_chi2_or_a_residual_is_noticed(tmp_path):
    for name in ("models/chi2", "residuals/0/models"):
        spoil_values(name)(made_up(tmp_path) / "catalogue.h5")
        catalogue = open_catalogue(tmp_path)
        with pytest.raises(InputError, match="damaged"):
            catalogue.top(), catalogue.residuals()


def test_a_setting_of_a_later_release_is_named_where_it_matters(cli, tmp_path):
    change_header(unpacked(2, tmp_path), "campaign", curvature=0.01)
    assert json.loads(cli("info", tmp_path, "--json")[1])["campaign"]["curvature"] == 0.01
    for command, *more in [("find", "a"), ("compare", tmp_path), ("landscape",), ("significance",)]:
        status, _, error = cli(command, tmp_path, *more)
        assert (status, len(error.splitlines())) == (2, 1) and "curvature" in error
