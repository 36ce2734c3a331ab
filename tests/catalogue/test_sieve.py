import numpy as np

from cosmogen_esr.catalogue.sieve import plausible_rows
from cosmogen_esr.catalogue.trees import tree_of
from cosmogen_esr.cosmology.space import model_space
from cosmogen_esr.expressions.space import Prior

POSITIVE = model_space("fluid", [Prior(1e-5, 1e3, True)])
SIGNED = model_space("eos", [Prior(-3, 3, False)] * 2)


def test_no_model_is_ruled_out_of_its_own_row_and_most_others_are(fluid):
    kept = []
    for row in fluid.rows(fluid.models["id"]):
        respelled = tree_of(f"exp(a - D)*({row.formula})/exp(a)")
        kept.append(plausible_rows(respelled, fluid.models, (), POSITIVE))
        assert row.id in kept[-1]
    assert np.median([len(rows) for rows in kept]) <= 2


def test_a_model_is_kept_under_every_naming_and_also_without_a_fit(eos):
    for formula, model in (("D + a*D2", 12), ("D2 + a*D", 12), ("1/exp(-a)", 41), ("-1", 2)):
        ids = eos.models["id"][plausible_rows(tree_of(formula), eos.models, [1.0], SIGNED)]
        assert ids.tolist() == [model]
