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
from cosmogen_esr.expressions.index import SLOTS_PER_ENTRY
from cosmogen_esr.expressions.levels import levels
from cosmogen_esr.expressions.plan import temporary_plan, word_count
from cosmogen_esr.expressions.scratch import serially
from cosmogen_esr.expressions.space import Space

LARGEST_COMPLEXITY = 40

# The pilot ends before a size with more candidates than this.
_PILOT_CANDIDATES = 300_000
_PILOT_SAMPLES = 128
_FEW_TREES = 2 * 10**6
_LEVELLING = 0.5
# For the paper's grammar, n trees hold about n**0.8 functions, from complexity 8 to 13.
_FUNCTIONS_EXPONENT = 0.8
_BYTES_PER_FUNCTION = 25  # Those of the last size, five in six, are not kept.
_BEYOND_DOUBT = 20

# Measured on the machine of docs/enumeration.md.
_SECONDS_PER_CANDIDATE = 1e-6
_SECONDS_PER_SIGN = 2e-9  # for each node, as is the next
_SECONDS_PER_LINK = 4e-7  # and for each word of samples
_BYTES_OF_A_WORKER = 3.5e8
_LINKS_PER_MODEL = 2.5
_RESIDUE_BYTES, _NUMBER_BYTES = 64, 8


class Estimate(NamedTuple):
    """What an enumeration will find and cost, to a factor of about 2."""

    models: int
    seconds: float
    """CPU time, which the workers share."""
    bytes: int
    """Peak memory with one worker. Most is in mapped files, which those of a machine share."""
    disk: int
    """Peak space for files."""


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
    peaks = [_peak_bytes(sizes[: size + 1], space)[0] for size in range(width)]
    _refuse_beyond_memory(peaks, max_complexity)
    if max_complexity > LARGEST_COMPLEXITY:
        raise InputError(f"max_complexity is {max_complexity}; the limit is {LARGEST_COMPLEXITY}.")
    candidates, functions, models = map(sum, zip(*sizes, strict=True))
    seconds = (
        _SECONDS_PER_CANDIDATE * candidates * (1 + len(grammar.limits))
        + _SECONDS_PER_SIGN * functions * len(space.samples) * width
        + _SECONDS_PER_LINK * models * len(grammar.parameters) * width * max(word_count(space), 2)
    )
    return Estimate(round(models), seconds, *map(round, _peak_bytes(sizes, space)))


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
    with temporary_plan(grammar, space.thinned(_PILOT_SAMPLES), width) as plan:
        for *_, level in levels(plan, serially, lambda _size: lambda _share: None):
            candidates = _next_candidates(grammar, sizes)
            sizes.append(_Size(candidates, len(level.functions), len(level.models)))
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


def _peak_bytes(sizes: Sequence[_Size], space: Space) -> tuple[float, float]:
    """Return the memory and the disk that these sizes need.

    The tables that are read in no order must fit in memory: first the functions below the last
    size, and then the models with their index.
    """
    mask_bytes, pair_bytes = 8 * word_count(space), 2 * _NUMBER_BYTES
    known = sum(size.functions for size in sizes[:-1])
    functions = known * (len(sizes) + _RESIDUE_BYTES + 4 * mask_bytes)
    count, names = sum(size.models for size in sizes), space.samples.shape[1]
    models = count * (len(sizes) + 2 * _NUMBER_BYTES + mask_bytes)
    index = count * math.factorial(names) * SLOTS_PER_ENTRY * pair_bytes
    routes = (known + sizes[-1].candidates) * _NUMBER_BYTES
    links = count * names * _LINKS_PER_MODEL * pair_bytes
    mapped = max(functions + routes, models + index)
    return _BYTES_OF_A_WORKER + mapped, models + max(functions + routes, index + links)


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
