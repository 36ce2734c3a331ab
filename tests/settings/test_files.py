"""Campaigns and grammars as people save them, and past their limits."""

import os

import pytest

from cosmogen_esr.cache import PACKAGE
from cosmogen_esr.errors import InputError
from cosmogen_esr.settings.reader import load_campaign

TENSIONS = (PACKAGE / "enumerations" / "tensions.toml").read_text(encoding="utf-8")
NAMING = {
    "campaign": lambda path: load_campaign(path),
    "grammar": lambda path: load_campaign("tensions", [f"grammar={path}"]),
    "table": lambda path: load_campaign("tensions", [f"data=[{{file='{path}'}}]"]),
    "covariance": lambda path: load_campaign(
        "tensions", [f"data=[{{file='{__file__}', covariance='{path}'}}]"]
    ),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="mine.toml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_campaign(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "content",
    [
        TENSIONS.replace("\n", "\r\n").encode("utf-8-sig"),
        TENSIONS.replace("\n", "\r"),
        TENSIONS.encode("utf-16"),
        ("\ufeff" + TENSIONS).encode("utf-16-be"),
        ("# modifié, “à la main”\n" + TENSIONS).encode("cp1252"),
        TENSIONS.replace(" = ", "\t=\t").replace("\n", "  \n\n"),
        TENSIONS.replace("{ ", "{\n").replace(" }", ",\n}"),
    ],
    ids=["Windows", "CR", "UTF-16", "big-endian", "Latin-1 comment", "tabs", "broken lines"],
)
def test_a_campaign_reads_the_same_however_it_was_saved(read, tensions, content):
    assert read(content, "Ma campagne (2).TOML") == tensions


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ansatz = “eos”", "line 2, column 10: `ansatz = “eos”`. Type a plain character in"),
        ("parameters.D = −1", "in place of the MINUS SIGN"),
        ("seed =\u00a01", "in place of the NO-BREAK SPACE"),
        ("parameters.h = 0,7", "A number has a decimal point"),
        ("parameters.h = .7", "written as 0.5"),
        ("ansatz = eos", "A text needs quotes"),
        ("note = 'été'".encode("cp1252"), "which is not UTF-8 text"),
        ('grammar = "~\\u0000"', "which is not UTF-8 text"),
        (b"\x89HDF\0", "not a text file"),
        ("[confirm]\nseed = 1", "belongs at the top, before the first [table]"),
        ("h = 0.7", "Did you mean parameters.h?"),
        ("engine = 'class'", "Did you mean screen.engine or confirm.engine?"),
        ("mock.formula = ''", "mock.formula"),
        ("montepython.class_arguments.lensing = true", "should be a text"),
        ("parameters.D = { min = 0, max = 1e13 }", "parameters.D.max"),
        ("parameters.D = { min = 1, max = 1.0000000001 }", "too close"),
        ("parameters.D = { min = 0, max = 5e-324 }", "too close"),
        pytest.param("x = " + "[" * 40_000, "nested more than 10", id="lists"),
        pytest.param("x = " + "{x=" * 300 + "1" + "}" * 300, "nested more than 10", id="tables"),
        pytest.param("x." * 40_000 + "x = 1", "nested more than 10", id="dots"),
        pytest.param("x." * 900 + "x = 1", "nested more than 10", id="fewer dots"),
        pytest.param("seed = " + "9" * 5000, "limit of 2**63", id="digits"),
        pytest.param("seed = 0x" + "f" * 5000, "limit of 2**63", id="hexadecimal"),
        pytest.param(f"check = {[*map(str, range(201))]}", "the limit is 200", id="items"),
        pytest.param("x" * 9000 + " = 1", 'xxx...". Choose from', id="long key"),
    ],
)
def test_a_mistake_is_one_short_line_with_the_cause(read, line, message):
    with pytest.raises(InputError, match=r"mine\.toml") as refusal:
        read(b'data = ["sh0es"]\n' + (line if isinstance(line, bytes) else line.encode()))
    assert message in str(refusal.value)
    assert str(refusal.value).isprintable() and len(str(refusal.value)) < 500


def huge(path):
    with path.open("wb") as file:
        file.truncate(10**9)  # sparse


@pytest.mark.parametrize("kind", NAMING)
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (huge, "larger than the limit of (100 kB|16 MB|128 MB)"),
        (os.mkfifo, "a pipe or a device"),
        (os.mkdir, "a folder"),
        (lambda path: path.symlink_to(path), "symbolic links"),
        (lambda path: path.symlink_to("gone"), "there is no"),
    ],
    ids=["1 GB", "pipe", "folder", "loop", "broken link"],
)
def test_a_path_that_cannot_be_the_file_is_refused_unread(tmp_path, kind, make, message):
    make(tmp_path / "mine")
    with pytest.raises(InputError, match=message):
        NAMING[kind](tmp_path / "mine")


@pytest.mark.parametrize("kind", NAMING)
def test_so_is_a_name_that_is_too_long_for_the_system(kind):
    with pytest.raises(InputError, match="too long"):
        NAMING[kind]("x" * 5000 + ".txt")


def test_a_runs_folder_does_not_hide_the_bundled_campaign(tmp_path, monkeypatch, tensions):
    (tmp_path / "tensions").mkdir()
    monkeypatch.chdir(tmp_path)
    assert load_campaign("tensions") == tensions
