"""A search with no cosmology in it: a model's χ² is a number drawn from its fingerprint."""

import numpy as np

from cosmogen_esr.engines.columns import HISTORY_SCALE_FACTORS, Status
from cosmogen_esr.evolution.history import History, Proposal
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.identity import canonical_fingerprints
from cosmogen_esr.expressions.operators import FIRST_CONSTANT
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.expressions.space import Prior, space_for
from tests.expressions.spaces import DOMAIN, FLUID, GRAMMAR

RICH = Grammar(
    parameters=2,
    constants=(1.0, 2.0),
    operators=("add", "sub", "mul", "div", "exp", "log", "sqrt"),
    nesting={"exp log": 1},
    max_depth=4,
)
RICH_SPACE = space_for(DOMAIN, [Prior(-3, 3, False)] * 2, up_to_factor=False)


class ToyEvaluator:
    """It keeps all that it was asked to fit. With `rejects`, one model in five is unphysical."""

    def __init__(self, space, rejects=True):
        self.space, self.rejects, self.fitted = space, rejects, []

    def pretest(self, formulas):
        keys = canonical_fingerprints(formulas, self.space)
        return {"status": np.where((keys % 5 == 1) & self.rejects, Status.REJECTED, Status.PENDING)}

    def fit(self, formulas, ids):
        self.fitted += formulas.text().astype(str).tolist()
        return fits(canonical_fingerprints(formulas, self.space))


def fits(keys):
    chi2 = (keys % 10_000).astype(float)
    return {
        "status": np.ones(len(keys), np.uint8),
        "chi2": chi2,
        "w": np.outer(chi2, HISTORY_SCALE_FACTORS),
    }


def new_history(grammar=GRAMMAR, space=FLUID, limit=14, seed=0, rejects=True):
    evaluator = ToyEvaluator(space, rejects)
    return History(grammar, space, evaluator, limit, seed), evaluator


def look_up_in(enumeration):
    """Return a `LookUp` of an enumeration in memory."""

    def look_up(keys):
        ids = np.flatnonzero(np.isin(enumeration.fingerprint, keys))
        return {
            "id": ids,
            "codes": enumeration.formulas.codes[ids],
            "fingerprint": enumeration.fingerprint[ids],
            "family": enumeration.family[ids],
        }

    return look_up


def formulas_of(texts, grammar=GRAMMAR):
    """Parse formulas into one table, with the grammar's codes for their numbers."""
    codes = np.zeros((len(texts), 16), np.uint8)
    for row, formula in zip(codes, map(parse, texts), strict=True):
        table = np.arange(256, dtype=np.uint8)
        for index, number in enumerate(formula.constants):
            table[FIRST_CONSTANT + index] = FIRST_CONSTANT + grammar.constants.index(number)
        row[: formula.codes.shape[1]] = table[formula.codes[0]]
    return Formulas(codes, np.array(grammar.constants))


def propose(history, *texts, grammar=GRAMMAR):
    """Offer these formulas once, as one generation."""
    waiting = [Proposal(history.genetics.tree(row)) for row in formulas_of(texts, grammar).codes]
    return history.admit(waiting, generation=1, wanted=len(texts))
