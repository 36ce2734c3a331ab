import numpy as np

from cosmogen_esr.evolution.history import Fate
from cosmogen_esr.evolution.kinship import families
from cosmogen_esr.evolution.known import KnownModels
from cosmogen_esr.expressions.identity import canonical_fingerprints, fingerprints
from tests.evolution.toy import RICH, RICH_SPACE, formulas_of, look_up_in, new_history, propose
from tests.expressions.spaces import FLUID, SIGNED, catalogue, find, texts


def test_each_proposal_meets_its_fate():
    history, _ = new_history(limit=10, rejects=False)
    propose(history, "a + D", "(D + a)*D", "log(-a)", "1/(a - a)", "exp(a*a*a*a + D)")
    assert texts(history.formulas) == ["a + D"]
    fates = {Fate.FITTED: 1, Fate.DUPLICATES: 1, Fate.UNPHYSICAL: 2, Fate.OVERSIZED: 1}
    assert history.fates == fates


def test_a_model_is_new_only_if_it_reaches_beyond_the_known_domains():
    history, _ = new_history(space=SIGNED, rejects=False)
    narrow, wide = "exp(log(D) + log(a)) + exp(a)", "D*a + exp(a)"
    assert len(set(fingerprints(formulas_of([narrow, wide]), SIGNED))) == 1
    assert [len(propose(history, text)) for text in (narrow, wide)] == [1, 1]
    history, _ = new_history(space=SIGNED, rejects=False)
    assert [len(propose(history, text)) for text in (wide, narrow)] == [1, 0]


def test_domains_also_count_within_one_batch():
    narrow, wide = "exp(log(D) + log(a)) + exp(a)", "D*a + exp(a)"
    for batch, kept in (([narrow, wide, wide], 2), ([wide, narrow], 1)):
        history, _ = new_history(space=SIGNED, rejects=False)
        assert len(propose(history, *batch)) == kept


def test_a_smaller_spelling_replaces_an_evolved_one_without_a_new_row():
    history, _ = new_history(rejects=False)
    for text in ("a*a + a*D + a*a", "a*(a + a + D)", "a*a + a*a + a*D"):
        propose(history, text)
    assert texts(history.formulas) == ["a*(a + a + D)"]


def test_parameters_are_exchanged_only_so_that_the_fit_still_holds():
    history, _ = new_history(RICH, RICH_SPACE, rejects=False)
    propose(history, "D2*a + a*a + D", grammar=RICH)
    assert texts(history.formulas) == ["D*a + a*a + D2"]
    propose(history, "D + a*(a + D2)", "D*D2*a", "exp(log(a + D) + a)", grammar=RICH)
    assert texts(history.formulas) == ["D2 + a*(a + D)"]
    assert history.fates == {Fate.FITTED: 1, Fate.DUPLICATES: 2, Fate.OVERSIZED: 1}


def families_after(enumeration, evolved):
    known = KnownModels(evolved[:0], FLUID, len(enumeration.family), look_up_in(enumeration))
    keys = canonical_fingerprints(evolved, FLUID)
    known.meet(keys)
    known.add(evolved.codes, keys)
    return families(known)


def test_evolved_models_join_the_family_of_their_core():
    known = catalogue(7, FLUID)
    evolved = formulas_of(
        [
            "a + exp(exp(D*D))",
            "log(D + D) + a**log(D + D)",
            "exp(a*a*a) + D*a",
            "exp(a*a*a) + exp(D*D)*a",
            "exp(a*a*a) + D*a + D",
        ]
    )
    cores = [known.family[find(text, known)] for text in ("a + D", "D + a**D")]
    first = len(known.family)
    expected = [*cores, first + 2, first + 2, first + 4]
    assert families_after(known, evolved).tolist() == expected


def test_families_agree_with_the_enumerators_wherever_they_link():
    whole, known = catalogue(8, FLUID), catalogue(7, FLUID)
    later = np.arange(len(known.family), len(whole.family))
    found = families_after(known, whole.formulas[later])
    is_linked = found != later
    assert (whole.family[found] == whole.family[later]).all()
    assert is_linked.sum() > 0.9 * (whole.family[later] != later).sum()
