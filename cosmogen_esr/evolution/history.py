"""Every model that a search knows, and the checks between a new tree and its fit."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from cosmogen_esr.arrays import Columns, IntArray
from cosmogen_esr.catalogue.results import NO_PARENT
from cosmogen_esr.engines.columns import HISTORY_SCALE_FACTORS, Status, concatenate
from cosmogen_esr.evolution.known import KnownModels, LookUp
from cosmogen_esr.evolution.naming import named_in_order, named_like
from cosmogen_esr.evolution.simplifying import simplified
from cosmogen_esr.evolution.trees import Genetics, Tree, seeded
from cosmogen_esr.expressions.collapse import collapses
from cosmogen_esr.expressions.formulas import ANSATZ_NODES, Formulas
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.identity import canonical_fingerprints, viable_masks
from cosmogen_esr.expressions.renaming import Fingerprints
from cosmogen_esr.expressions.space import Space

PATIENCE = 100
"""A generation ends early after this many proposals for each of its places."""
_LARGEST_BATCH = 4096


class Evaluator(Protocol):
    """What a search asks of cosmology. Both answer with an engine's columns, a row for each."""

    def pretest(self, formulas: Formulas) -> Columns: ...

    def fit(self, formulas: Formulas, ids: IntArray) -> Columns: ...


class Proposal(NamedTuple):
    tree: Tree
    parents: tuple[int, int] = (NO_PARENT, NO_PARENT)
    largest: float = math.inf
    """A limit on its complexity, besides the search's own."""


Breeder = Callable[[int], Sequence[Proposal]]
"""Draws so many proposals from the global generator."""


class Fate(IntEnum):
    """What became of a proposal. The names, in lower case, are counts of a catalogue."""

    FITTED = 0
    DUPLICATES = 1
    UNPHYSICAL = 2
    OVERSIZED = 3


class History:
    """What a search has bred, and what became of each proposal."""

    def __init__(
        self, grammar: Grammar, space: Space, evaluator: Evaluator, limit: int, seed: int
    ) -> None:
        """Start with no model. No offspring may have a complexity above `limit`."""
        self.genetics, self.limit, self.seed = Genetics(grammar), limit, seed
        self._grammar, self._space, self._evaluator = grammar, space, evaluator
        self._width = limit - ANSATZ_NODES
        self.known = KnownModels(self._formulas([]), space)
        self._complete_to = 0
        self._repeated: set[bytes] = set()  # spellings that need no second look at their domain
        self.fates: Counter[Fate] = Counter()
        self.births: list[Columns] = []
        self.fits: list[tuple[IntArray, Columns]] = []

    def start_from(self, enumerated: int, look_up: LookUp, complete_to: int) -> None:
        """Know so many enumerated models, which are all that there are up to a complexity."""
        self.known = KnownModels(self._formulas([]), self._space, enumerated, look_up)
        self._complete_to = complete_to

    @property
    def formulas(self) -> Formulas:
        """Those of the evolved rows."""
        return self.known.evolved

    def born(self) -> Columns:
        """Return the lineage and the pre-test of the evolved rows."""
        return concatenate(self.births)

    def tree(self, model: int) -> Tree:
        return self.genetics.tree(self.known.index.formulas.codes[self.known.rows([model])[0]])

    def add_generation(
        self, generation: int, size: int, breed: Breeder, most: float = math.inf
    ) -> Columns:
        """Breed until `size` new models pass the pre-test, and fit them.

        `most` cuts the generation short without changing its draws. Return the `id`, `chi2` and
        `w` of those that have a fit.
        """
        ids, drawn, wanted = np.empty(0, np.int64), 0, int(min(size, most))
        while len(ids) < wanted and drawn < PATIENCE * size:
            missing = size - len(ids)
            count = min(math.ceil(1.2 * missing * (drawn + 2) / (len(ids) + 1)), _LARGEST_BATCH)
            with seeded(self.seed, "breed", generation, drawn):
                proposals = breed(min(count, PATIENCE * size - drawn))
            ids = np.concatenate([ids, self.admit(proposals, generation, wanted - len(ids))])
            drawn += len(proposals)
        formulas = self.known.index.formulas[self.known.rows(ids.tolist())]
        fits = self._evaluator.fit(formulas, ids) if len(ids) else {}
        if fits:
            self.fits.append((ids, fits))
        if "w" not in fits:  # every fit failed
            no_histories = np.empty((0, len(HISTORY_SCALE_FACTORS)))
            return {"id": ids[:0], "chi2": np.empty(0), "w": no_histories}
        is_ok = fits["status"] == Status.OK
        return {"id": ids[is_ok], "chi2": fits["chi2"][is_ok], "w": fits["w"][is_ok]}

    def _formulas(self, trees: Sequence[Tree]) -> Formulas:
        codes, grammar = self.genetics.codes(trees, self._width), self._grammar
        return Formulas(codes, np.array(grammar.constants), grammar.variable)

    def admit(self, proposals: Sequence[Proposal], generation: int, wanted: int) -> IntArray:
        """Take proposals in order until so many are new and physical, and return those ids."""
        fate, places, formulas = self._sift(proposals)
        keys = canonical_fingerprints(formulas, self._space)
        self.known.meet(keys)
        fate[places] = self._novelty(formulas, keys)
        new = np.flatnonzero(fate[places] == Fate.FITTED)
        tested = self._evaluator.pretest(formulas[new])
        fate[places[new[tested["status"] == Status.REJECTED]]] = Fate.UNPHYSICAL

        taken = int(np.searchsorted(np.cumsum(fate == Fate.FITTED), wanted)) + 1
        self.fates.update(map(Fate, fate[:taken].tolist()))
        new = new[places[new] < taken]
        ids = self.known.add(formulas.codes[new], keys[new])
        parents = [proposals[place].parents for place in places[new]]
        self.births.append(
            {name: column[: len(new)] for name, column in tested.items()}
            | {
                "fingerprint": keys[new],
                "generation": np.full(len(new), generation, np.uint16),
                "parents": np.array(parents, np.int64).reshape(len(new), 2),
            }
        )
        repeats = np.flatnonzero((fate[places] == Fate.DUPLICATES) & (places < taken))
        self._respell(formulas[repeats], keys[repeats])
        self._repeated.update(_spellings(formulas[repeats]))
        return np.compress(fate[places[new]] == Fate.FITTED, ids)

    def _sift(self, proposals: Sequence[Proposal]) -> tuple[IntArray, IntArray, Formulas]:
        """Make the cheap checks. Return the fates so far, and the others' places and formulas."""
        fate = np.full(len(proposals), Fate.OVERSIZED)
        is_small = [len(p.tree) + ANSATZ_NODES <= min(p.largest, self.limit) for p in proposals]
        places = np.flatnonzero(is_small)
        formulas = self._formulas([proposals[place].tree for place in places.tolist()])
        formulas = named_in_order(simplified(formulas, self._space.up_to_factor), self._space)
        is_repeat = np.array([text in self._repeated for text in _spellings(formulas)], np.bool_)
        fate[places[is_repeat]] = Fate.DUPLICATES
        is_left = self._grammar.within_limits(formulas) & ~is_repeat
        return fate, places[is_left], formulas[is_left]

    def _novelty(self, formulas: Formulas, keys: Fingerprints) -> IntArray:
        """Return each formula's fate, short of the pre-test."""
        fate = np.full(len(formulas), Fate.DUPLICATES)
        unknown = np.flatnonzero(~self.known.index.match(formulas, keys).is_covered)
        unknown = unknown[~collapses(formulas[unknown], self._space)]  # they repeat a smaller model
        masks = viable_masks(formulas[unknown], self._space)
        fate[unknown[~masks.any(axis=1)]] = Fate.UNPHYSICAL
        # Fingerprints miss a few identities, but a formula this small has been enumerated.
        is_beyond = formulas.complexity[unknown] > self._complete_to
        covered: defaultdict[int, int] = defaultdict(int)  # by the batch's earlier formulas
        for place, mask in zip(unknown[is_beyond], masks[is_beyond], strict=True):
            key, domain = int(keys[place]), int.from_bytes(mask.tobytes())
            if domain & ~covered[key]:
                fate[place] = Fate.FITTED
                covered[key] |= domain
        return fate

    def _respell(self, formulas: Formulas, keys: Fingerprints) -> None:
        """Give each evolved model the smallest spelling that has been met, for the same fit."""
        index, is_evolved = self.known.index, self.known.ids >= self.known.enumerated
        asked, rivals = index.pairs(keys)
        is_shorter = formulas.complexity[asked] < index.formulas[rivals].complexity
        asked = np.unique(asked[is_shorter & is_evolved[rivals]])
        formulas, found = formulas[asked], index.match(formulas[asked], keys[asked])
        places = np.flatnonzero(found.has_same_domain & is_evolved[found.row])
        places = places[formulas.complexity[places] < index.formulas[found.row[places]].complexity]
        places = places[np.argsort(formulas.complexity[places], kind="stable")]
        rows, first = np.unique(found.row[places], return_index=True)
        shorter = formulas[places[first]]
        index.formulas.codes[rows] = named_like(shorter, index.formulas[rows], self._space)


def _spellings(formulas: Formulas) -> list[bytes]:
    return list(map(bytes, formulas.codes))
