"""Find a formula in a catalogue however it is spelled, or say why it is not there."""

import numpy as np

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.catalogue.format import Header
from cosmogen_esr.catalogue.sieve import plausible_rows
from cosmogen_esr.catalogue.trees import Tree, tree_at
from cosmogen_esr.catalogue.wording import joined
from cosmogen_esr.cosmology.space import ANSATZE, check_variable
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.identity import find_row, viable_masks
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.expressions.space import Space
from cosmogen_esr.inference.blocks import Part, Table
from cosmogen_esr.settings.schema import Campaign


def _is_nowhere_defined(formula: Formulas, space: Space) -> bool:
    has_priors = formula.parameter_count[0] <= space.samples.shape[1]
    return bool(has_priors and not viable_masks(formula, space).any())


def find_model(text: str, models: Table, campaign: Campaign) -> int | None:
    """Return the index of the model that a formula is, or `None`."""
    formula = parse(text)
    check_variable(campaign.ansatz, formula)
    whole = Part(models, slice(None))  # read for this search alone, and not kept
    known, space = campaign.formulas(whole["codes"]), campaign.space()

    def plausible(spelling: Formulas) -> IntArray:
        if _is_nowhere_defined(spelling, space):
            return np.arange(0)
        tree = tree_at(Formulas(spelling.codes, spelling.constants))  # the sieve calls it a
        has_w = ANSATZE[campaign.ansatz].has_closed_form
        return plausible_rows(tree, models, campaign.grammar.constants, space, has_w)

    return find_row(formula, known, whole["fingerprint"], space, plausible)


def _foreign(tree: Tree, grammar: Grammar) -> list[str]:
    """Return the symbols of a formula that the grammar lacks."""
    known = {grammar.variable, *grammar.parameters, *grammar.operators, *grammar.constants}
    if known >= {"div", 1.0}:
        known.add("inv")
    symbols = dict.fromkeys(node.symbol for node in tree.nodes() if node.symbol not in known)
    return [f"constant {x:g}" if isinstance(x, float) else x for x in symbols]


def why_absent(text: str, campaign: Campaign, header: Header, rows: int) -> str:
    """Explain the absence of a formula for which `find_model` found nothing."""
    formula, grammar, space = parse(text), campaign.grammar, campaign.space()
    if _is_nowhere_defined(formula, space):
        needs = "real, finite and of one sign" if space.up_to_factor else "real and finite"
        return (
            f"it is nowhere defined. At no point of the prior is it {needs} "
            f"for every {grammar.variable} from {space.domain[0]:g} to {space.domain[1]:g}"
        )
    causes = []
    if foreign := _foreign(tree_at(formula), grammar):
        causes.append(f"outside the grammar, which has no {joined(foreign, 'or')}")
    elif not grammar.within_limits(formula)[0]:
        causes.append("outside the grammar, which limits nesting and depth")
    search, complexity = header.provenance.get("search", ""), formula.complexity[0]
    limit = campaign.max_complexity
    if search == "evolve":
        limit = campaign.evolve.limit(limit)
    if complexity > limit and search != "rescore":  # whose source may have gone further
        is_refined = header.counts.get("evolved") and not search
        cause = f"too complex, at {complexity} where the search ended at {limit}"
        refined = f"too complex to be enumerated, at {complexity} where that ended at {limit}"
        causes.append(f"{refined}, and refining did not reach it" if is_refined else cause)
    if causes:
        return f"it is {'; and '.join(causes)}"
    if header.unfinished and rows < header.counts["models"]:
        return "until the run ends, that holds only some of its models"
    return {
        "evolve": "evolution never proposed it",
        "rescore": "it was not among the models that were rescored",
    }.get(search, "it is defined on too little of the prior")
