import subprocess
import sys

import pytest
from pydantic import BaseModel, ConfigDict

from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.grammar import Grammar, load_grammar
from cosmogen_esr.expressions.validation import validated
from tests.expressions.spaces import GRAMMAR


def test_the_bundled_grammar_is_the_papers_and_survives_json():
    assert set(GRAMMAR.operators) == {"add", "sub", "mul", "div", "pow", "inv", "exp", "log", "neg"}
    assert Grammar.model_validate_json(GRAMMAR.model_dump_json()) == GRAMMAR


def test_order_repeats_and_a_byte_order_mark_do_not_matter(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('operators = ["exp", "add", "exp"]\r\n', encoding="utf-8-sig")
    assert load_grammar(path) == Grammar(operators=("add", "exp"))


def test_every_setting_is_read_and_survives_json(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(
        'operators = ["cos", "sin", "add"]\nparameters = 0\nconstants = [2, 1, 2.0]\n'
        'max_depth = 6\n[nesting]\n"cos, sin" = 1\nadd = 3'
    )
    grammar = load_grammar(path)
    assert (grammar.parameters, grammar.constants, grammar.max_depth) == ((), (1, 2), 6)
    assert grammar.nesting == {"add": 3, "sin cos": 1}
    assert Grammar.model_validate_json(grammar.model_dump_json()) == grammar


def test_reading_a_grammar_or_a_formula_does_not_import_numba():
    script = (
        "import sys, cosmogen_esr.expressions.grammar, cosmogen_esr.expressions.parsing as p\n"
        "p.parse('a'); print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b'operator = ["add"]', 'unknown key "operator". Did you mean "operators"?'),
        (b'operators = ["mult"]', 'unknown operator "mult". Did you mean "mul"?'),
        (b"operators = []", "the list is empty"),
        (b'operators = "add"', 'operators = "add": should be a list'),
        (b"", "operators is missing"),
        (b'operators = ["add"]\nparameters = ["D2"]', "the first of D, D2, D3"),
        (b'operators = ["add"]\nvariable = "z"', 'unknown variable "z"'),
        (b'operators = ["add"]\nparameters = 4', "a whole number from 0 to 3"),
        (b'operators = ["add"]\nparameters = true', "a whole number from 0 to 3"),
        (b'operators = ["add"]\nconstants = 1', "constants = 1: should be a list"),
        (b'operators = ["add"]\nconstants = ["pi"]', 'constants[0] = "pi": should be a number'),
        (b'operators = ["add"]\nconstants = [nan]', "should be a finite number"),
        (b'operators = ["add"]\nconstants = [-1]', 'list 1, and the operator "neg"'),
        (f'operators = ["add"]\nconstants = {[*range(33)]}'.encode(), "the limit is 32"),
        (b'operators = ["add"]\nmax_depth = 0', "max_depth = 0: should be greater"),
        (b'operators = ["add"]\nnesting = 1', "nesting = 1: should be a table"),
        (b'operators = ["add"]\nnesting.add = 0', "the least is 1"),
        (b'operators = ["add"]\nnesting.add = 1.5', "nesting.add = 1.5: should be a whole num"),
        (b'operators = ["add"]\nnesting.ad = 1', 'unknown operator "ad". Did you mean "add"?'),
        (b'operators = ["add"]\nnesting.exp = 1', '"exp", which is not in operators'),
        (b"operators = [add]", "not valid TOML"),
        ('operators = ["add"]'.encode("utf-16-le"), "not a text file in UTF-8"),
    ],
)
def test_a_bad_grammar_is_refused_by_name(tmp_path, contents, message):
    path = tmp_path / "mine.toml"
    path.write_bytes(contents)
    with pytest.raises(InputError, match=r"mine\.toml") as refusal:
        load_grammar(path)
    assert message in str(refusal.value)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="there is no grammar file"):
        load_grammar(tmp_path / "absent.toml")


class Bounds(BaseModel):
    model_config = ConfigDict(extra="forbid")
    min: float
    max: float


class Nested(BaseModel):
    model_config = ConfigDict(extra="forbid")
    parameters: dict[str, float | Bounds] = {}
    windows: list[Bounds] = []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            {"parameters": {"h": {"min": 0, "maxx": 1}}},
            'in parameters.h, unknown key "maxx". Did you mean "max"?',
        ),
        ({"parameters": {"h": {"min": 0}}}, "parameters.h.max is missing."),
        ({"windows": [{"min": "low", "max": 1}]}, 'windows[0].min = "low": should be a valid num'),
    ],
)
def test_a_nested_mistake_is_named_by_its_path(data, message):
    with pytest.raises(InputError) as refusal:
        validated(Nested, data, "run.toml")
    assert str(refusal.value).startswith(f"run.toml: {message}")
