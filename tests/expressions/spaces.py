"""The enumerations that several test files share."""

from functools import cache

from cosmogen_esr.expressions.enumeration import enumerate_models
from cosmogen_esr.expressions.grammar import Grammar, load_grammar
from cosmogen_esr.expressions.identity import Space, find_row, sample_values
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.expressions.space import Prior, space_for
from cosmogen_esr.expressions.toml_files import find_toml

GRAMMAR = load_grammar(find_toml("grammar", "cosmogen", "grammar"))
DOMAIN = (1e-5, 1.0)
FLUID = Space(DOMAIN, sample_values(1e-5, 1e3, logarithmic=True)[:, None], up_to_factor=True)
SIGNED = Space(DOMAIN, sample_values(-3, 3, logarithmic=False)[:, None], up_to_factor=True)
PLAIN = Space(DOMAIN, SIGNED.samples, up_to_factor=False)
EOS_GRAMMAR = load_grammar(find_toml("grammar", "cosmogen-eos", "grammar"))
EITHER_SIGN = Prior(-3, 3, logarithmic=False)
POSITIVE = Prior(1e-5, 1e3, logarithmic=True)


@cache
def space_of(priors, up_to_factor):
    return space_for(DOMAIN, priors, up_to_factor)


def grammar_with(**settings):
    """Return the paper's grammar with some settings changed."""
    return Grammar(**GRAMMAR.model_dump() | settings)


@cache
def catalogue(max_complexity, space, grammar=GRAMMAR):
    return enumerate_models(grammar, max_complexity, space)


def texts(formulas):
    return formulas.text().astype(str).tolist()


def find(text, models, space=FLUID):
    return find_row(parse(text), models.formulas, models.fingerprint, space)
