"""The models by fingerprint: a hash table in a file, of which each unit builds one partition."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.compiled import inline_kernel, kernel
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.plan import LIGHT, Plan, partitions_of
from cosmogen_esr.expressions.prefetch import AHEAD, prefetch
from cosmogen_esr.expressions.renaming import fingerprints, renamed
from cosmogen_esr.expressions.scratch import Column, Report, Runner, Shuffle, part_of, spans
from cosmogen_esr.expressions.space import Permutation

_PAIR = np.dtype([("key", np.int64), ("entry", np.int64)])
_KEY, _ENTRY = range(2)
_EMPTY = -1
SLOTS_PER_ENTRY = 2
_MIXER = np.uint64(0xD1B54A32D192ED03)


@dataclass(frozen=True, eq=False)
class Index:
    """An entry is a model's id, plus the number of models times that of the naming."""

    slots: Column
    starts: IntArray
    """The first slot of each partition, and the end of the last."""

    def find(self, keys: IntArray) -> tuple[IntArray, IntArray]:
        """Return each match as the place of its key and its entry, ordered by both."""
        slots, room = self.slots.mapped(int(self.starts[-1])), len(keys)
        partitions = partitions_of(keys, len(self.starts) - 1)
        while True:
            matches = np.empty((2, room), np.int64)
            count = _find(keys, partitions, self.starts, slots, matches)
            if count <= room:
                return matches[0, :count], matches[1, :count]
            room = count


def build_index(
    plan: Plan, name: str, count: int, namings: Sequence[Permutation], run: Runner, report: Report
) -> Index:
    """Index the first `count` models under each naming, of which the first changes nothing."""
    entries = count * len(namings)
    length = plan.unit_size(entries)
    parts = [(naming, ids) for naming in range(len(namings)) for ids in spans(0, count, length)]
    pairs = plan.scratch.shuffle(f"{name}.pairs", _PAIR, len(parts), entries // length // LIGHT + 1)
    jobs = [
        partial(_send, plan, pairs, unit, ids, namings[naming], naming * count)
        for unit, (naming, ids) in enumerate(parts)
    ]
    plan.scratch.complete(f"{name}.send", jobs, run, part_of(report, 0, 0.5))
    starts = SLOTS_PER_ENTRY * np.array(pairs.starts()) + np.arange(pairs.receivers + 1)
    slots = plan.scratch.column(name, np.int64, 2)
    jobs = [
        partial(_fill, pairs, unit, slots, range(starts[unit], starts[unit + 1]))
        for unit in range(pairs.receivers)
    ]
    plan.scratch.complete(f"{name}.fill", jobs, run, part_of(report, 0.5, 1))
    pairs.rows.delete()
    return Index(slots, starts)


def _send(
    plan: Plan, pairs: Shuffle, unit: int, ids: range, naming: Permutation, first: int
) -> int:
    codes, own, _ = plan.columns("models")
    if first == 0:
        keys = own.read(ids)
    else:
        formulas = Formulas(renamed(codes.read(ids), naming), plan.constants)
        keys = fingerprints(formulas, plan.space).view(np.int64)
    rows = np.empty(len(ids), _PAIR)
    rows["key"], rows["entry"] = keys, np.arange(first + ids.start, first + ids.stop)
    pairs.send(unit, first + ids.start, rows, partitions_of(keys, pairs.receivers))
    return len(ids)


def _fill(pairs: Shuffle, partition: int, slots: Column, own: range) -> int:
    rows = pairs.receive(partition).view(np.int64).reshape(-1, 2)
    table = np.full((len(own), 2), _EMPTY, np.int64)
    _insert(rows, table)
    slots.write(own.start, table)
    return len(rows)


@inline_kernel
def _home(key: int, length: int) -> int:
    return int(np.int64(np.uint64(key) * _MIXER >> np.uint64(33)) * length >> 31)


@kernel
def _insert(rows: IntArray, table: IntArray) -> None:
    """Put each row in the first free slot from its home, so that equal keys stay in order."""
    for index in range(len(rows)):
        prefetch(table, _home(rows[min(index + AHEAD, len(rows) - 1), _KEY], len(table)))
        slot = _home(rows[index, _KEY], len(table))
        while table[slot, _ENTRY] != _EMPTY:
            slot = slot + 1 if slot + 1 < len(table) else 0
        table[slot, _KEY], table[slot, _ENTRY] = rows[index, _KEY], rows[index, _ENTRY]


@kernel
def _find(
    keys: IntArray, partitions: IntArray, starts: IntArray, slots: IntArray, matches: IntArray
) -> int:
    """Return the number of matches, and write those for which there is room."""
    count = 0
    for place in range(len(keys)):
        later = min(place + AHEAD, len(keys) - 1)
        start, stop = starts[partitions[later]], starts[partitions[later] + 1]
        prefetch(slots, start + _home(keys[later], stop - start))
        start, stop = starts[partitions[place]], starts[partitions[place] + 1]
        slot = start + _home(keys[place], stop - start)
        while slots[slot, _ENTRY] != _EMPTY:
            if slots[slot, _KEY] == keys[place]:
                if count < matches.shape[1]:
                    matches[0, count], matches[1, count] = place, slots[slot, _ENTRY]
                count += 1
            slot = slot + 1 if slot + 1 < stop else start
    return count
