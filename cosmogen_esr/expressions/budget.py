"""How large an enumeration will be: its small sizes are done, and their growth is carried on."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, islice
from pathlib import Path
from typing import NamedTuple

from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.formulas import ANSATZ_NODES
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.levels import MOST_PARTITIONS, default_partition_size, levels
from cosmogen_esr.expressions.masks import WORD
from cosmogen_esr.expressions.space import Space

LARGEST_COMPLEXITY = 40

# The pilot ends before a size with more candidates than this.
_PILOT_CANDIDATES = 70_000
_PILOT_SAMPLES = 128
_FEW_TREES = 2 * 10**6
_LEVELLING = 0.5
# For the paper's grammar, n trees hold about n**0.8 functions, from complexity 8 to 13.
_FUNCTIONS_EXPONENT = 0.8
_BYTES_PER_FUNCTION = 120
_BEYOND_DOUBT = 20

# Measured on the machine of docs/enumeration.md.
_SECONDS_PER_CANDIDATE = 1.5e-6
_SECONDS_PER_SIGN = 3e-8
_SECONDS_PER_LINK = 3e-5
_BYTES_AT_START = 2.5e8
_RESIDUE_BYTES = 64


class Estimate(NamedTuple):
    """What an enumeration will find and cost, to a factor of about 2."""

    models: int
    seconds: float
    """CPU time on one core."""
    bytes: int
    """Peak memory."""


class _Size(NamedTuple):
    """The counts at one size."""

    candidates: float
    functions: float
    models: float


def estimate(grammar: Grammar, max_complexity: int, space: Space) -> Estimate:
    """Return what to expect. Refuse a complexity with no formula, or too many for the memory."""
    if max_complexity <= ANSATZ_NODES:
        raise InputError(
            f"max_complexity is {max_complexity}, but the simplest formula has complexity "
            f"{ANSATZ_NODES + 1}: its one node, plus {ANSATZ_NODES}."
        )
    width = min(max_complexity, LARGEST_COMPLEXITY) - ANSATZ_NODES
    _refuse_the_hopeless(grammar, max_complexity, width)
    sizes = _extrapolated(grammar, _pilot(grammar, width, space), width)
    peaks = [_peak_bytes(sizes[: size + 1], space) for size in range(width)]
    _refuse_beyond_memory(peaks, max_complexity)
    if max_complexity > LARGEST_COMPLEXITY:
        raise InputError(f"max_complexity is {max_complexity}; the limit is {LARGEST_COMPLEXITY}.")
    candidates, functions, models = map(sum, zip(*sizes, strict=True))
    seconds = (
        _SECONDS_PER_CANDIDATE * candidates * (1 + len(grammar.limits))
        + _SECONDS_PER_SIGN * functions * len(space.samples)
        + _SECONDS_PER_LINK * models * len(grammar.parameters)
    )
    return Estimate(round(models), seconds, round(peaks[-1]))


def check_feasible(grammar: Grammar, max_complexity: int, space: Space) -> None:
    """Refuse what `estimate` does, but spare a small enumeration the pilot."""
    in_range = ANSATZ_NODES < max_complexity <= LARGEST_COMPLEXITY
    if (
        not in_range
        or sum(islice(tree_counts(grammar), max_complexity - ANSATZ_NODES)) > _FEW_TREES
    ):
        estimate(grammar, max_complexity, space)


def tree_counts(grammar: Grammar) -> Iterator[int]:
    """Yield the number of raw trees of 1, 2, ... nodes, whatever their nesting."""
    arities = [len(operator.operands) for operator in grammar.chosen_operators]
    counts = [len(grammar.leaf_codes)]
    while True:
        yield counts[-1]
        pairs = sum(x * y for x, y in zip(counts[:-1], reversed(counts[:-1]), strict=True))
        counts.append(arities.count(1) * counts[-1] + arities.count(2) * pairs)


def _refuse_the_hopeless(grammar: Grammar, max_complexity: int, width: int) -> None:
    """Refuse by the raw trees of a grammar like the paper's, without waiting for any kernel."""
    if {"add", "mul", "pow"} <= set(grammar.operators) and not grammar.limits:
        trees = islice(tree_counts(grammar), width)
        peaks = list(accumulate(_BYTES_PER_FUNCTION * n**_FUNCTIONS_EXPONENT for n in trees))
        if peaks[-1] > _BEYOND_DOUBT * memory():
            _refuse_beyond_memory(peaks, max_complexity)


def _pilot(grammar: Grammar, width: int, space: Space) -> list[_Size]:
    """Enumerate the sizes that take a fraction of a second."""
    sizes: list[_Size] = []
    model_count = 0
    space = space.thinned(_PILOT_SAMPLES)
    for level in levels(grammar, width, space, default_partition_size(space)):
        new_models = len(level.models.codes) - model_count
        model_count += new_models
        sizes.append(_Size(_next_candidates(grammar, sizes), level.function_count, new_models))
        if len(sizes) >= 3 and _next_candidates(grammar, sizes) > _PILOT_CANDIDATES:
            break
    return sizes


def _next_candidates(grammar: Grammar, sizes: Sequence[_Size]) -> float:
    """Return how many trees of the next size can be built, without mirror images."""
    if not sizes:
        return len(grammar.leaf_codes)
    counts = [size.functions for size in sizes]
    pairs = sum(x * y for x, y in zip(counts[:-1], reversed(counts[:-1]), strict=True))
    return sum(
        counts[-1] if len(operator.operands) == 1 else pairs / (1 + operator.commutes)
        for operator in grammar.chosen_operators
    )


def _extrapolated(grammar: Grammar, pilot: Sequence[_Size], width: int) -> list[_Size]:
    """Carry on the share of candidates that are new functions, and of those that are models."""
    sizes = list(pilot)
    while len(sizes) < width:
        candidates = _next_candidates(grammar, sizes)
        # Without unary operators, every other size is empty.
        before, last = [sizes[0], *(size for size in sizes if size.functions)][-2:]
        functions = candidates * _next_share(
            before.functions / before.candidates, last.functions / last.candidates
        )
        models = functions * _next_share(
            before.models / before.functions, last.models / last.functions
        )
        sizes.append(_Size(candidates, functions, models))
    return sizes


def _next_share(before: float, last: float) -> float:
    """Return the next of a falling series that levels off."""
    return last * math.pow(last / before, _LEVELLING) if last < before else last


def _peak_bytes(sizes: Sequence[_Size], space: Space) -> float:
    """Return the memory that these sizes need. Functions of the last size are not kept."""
    mask_bytes = 8 * _words(space)
    function_bytes = len(sizes) + _RESIDUE_BYTES + 4 * mask_bytes
    model_bytes = len(sizes) + 16 + mask_bytes
    candidates = sizes[-1].candidates
    partition = max(min(candidates, default_partition_size(space)), candidates / MOST_PARTITIONS)
    kept = sum(size.functions for size in sizes[:-1])
    models = sum(size.models for size in sizes) * len(space.symmetries)
    # Tables are copied as they are joined and sorted.
    working = (2 * partition + kept) * function_bytes + 3 * models * model_bytes
    return _BYTES_AT_START + 2 * candidates + working


def _words(space: Space) -> int:
    return -(-len(space.samples) // WORD)


def _refuse_beyond_memory(peaks: Iterable[float], max_complexity: int) -> None:
    available = memory()
    for complexity, needed in enumerate(peaks, ANSATZ_NODES + 1):
        if needed > available:
            raise InputError(
                f"max_complexity {max_complexity} cannot fit in memory: complexity {complexity} "
                f"needs about {needed / 1e9:.0f} GB, and this machine has "
                f"{available / 1e9:.0f} GB. Use {complexity - 1} or less, or a smaller grammar."
            )


def memory() -> int:
    """Return the bytes of physical memory, or a container's limit if that is less."""
    size = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):
        size = min(size, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return size
