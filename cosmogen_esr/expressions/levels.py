"""The unique functions and models of each size, built from the functions of the sizes below.

Each size is a few phases of work units. Candidates are *routed* to partitions, in each of which
the new ones are *selected*, and these are *appended* to the tables in the candidates' order. So
nothing depends on the number of partitions, and no worker holds more than one.
"""

from collections.abc import Callable, Iterator
from functools import partial, reduce

import numpy as np

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.expressions.candidates import Candidates, Functions, Models
from cosmogen_esr.expressions.collapse import has_smaller_model
from cosmogen_esr.expressions.exact import identifying_field
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.index import Index, build_index
from cosmogen_esr.expressions.masks import DEFINED
from cosmogen_esr.expressions.operators import VARIABLE
from cosmogen_esr.expressions.plan import Plan, partitions_of
from cosmogen_esr.expressions.renaming import canonical_fingerprints, without_permutations
from cosmogen_esr.expressions.rewriting import growth_with_parameter
from cosmogen_esr.expressions.scratch import Report, Runner, Shuffle, part_of, spans
from cosmogen_esr.expressions.selection import select, viable_samples
from cosmogen_esr.expressions.step import Level, Step, receive, send

_ROUTED_AT_ONCE = 2**14


def levels(plan: Plan, run: Runner, report: Callable[[int], Report]) -> Iterator[list[Level]]:
    """Yield the levels so far, as each size up to the plan's width is added."""
    if plan.space.samples.shape[1] < len(plan.grammar.parameters):
        raise ValueError("the space needs a column of samples for each parameter of the grammar")
    found: list[Level] = []
    for size in range(1, plan.width + 1):
        count = Candidates.count(plan.grammar, [level.functions for level in found])
        found = [*found, _next_level(Step(plan, found, count), run, report(size))]
        yield found


def _next_level(step: Step, run: Runner, report: Report) -> Level:
    plan, numbers = step.plan, spans(0, step.count, step.span)
    routes = plan.scratch.shuffle(f"{step.size}.routes", np.int64, len(numbers), step.partitions)
    step.complete("route", partial(_route, routes), numbers, run, part_of(report, 0, 0.1))

    has_names, is_last = len(plan.grammar.parameters) > 1, step.size == plan.width
    tables = [table for table in Level._fields if not (is_last and table == "functions")]
    new = {table: step.shuffle(table, table, step.partitions, len(numbers)) for table in tables}
    job, starts = partial(_select, routes, new), routes.starts()[:-1]
    function_count = sum(step.complete("select", job, starts, run, part_of(report, 0.1, 0.9)))
    for column in (routes.rows, *(plan.columns("functions") if is_last else ())):
        column.delete()

    quiet = part_of(report, 0.9, 0.9)
    if has_names:
        new["models"] = _without_permutations(step, new["models"], run, quiet)
    rows = {table: _append(step, table, table, new[table], run, quiet) for table in tables}
    if has_names and rows["models"]:
        kept = _without_collapsed(step, rows["models"], run, quiet)
        plan.scratch.forget(f"{step.size}.append-models")
        rows["models"] = _append(step, "uncollapsed", "models", kept, run, quiet)
    first = step.before.functions.stop
    return Level(**rows | {"functions": range(first, first + function_count)})


def _route(routes: Shuffle, step: Step, unit: int, numbers: range) -> int:
    """Send each candidate's number to its partition.

    Equal functions and equal models have the same growth, so they meet in one partition.
    """
    candidates, sent, keys = step.candidates(), [], []
    for span in spans(numbers.start, numbers.stop, _ROUTED_AT_ONCE):
        some = np.arange(span.start, span.stop)
        key = np.zeros(len(some), np.int64)
        if step.partitions > 1:
            exact, masks = candidates.build(some)
            rows = np.flatnonzero(reduce(np.bitwise_or, masks[:, DEFINED].T))
            some, key = some[rows], exact["growth"][rows]
            # A tenth of all functions are constants, too many for one partition.
            rows = np.flatnonzero(key == 0)
            key[rows] = growth_with_parameter(candidates.spell(some[rows]), step.plan.constants)
        sent.append(some)
        keys.append(key)
    partitions = partitions_of(np.concatenate(keys), step.partitions)
    routes.send(unit, numbers.start, np.concatenate(sent), partitions)
    return len(partitions)


def _select(
    routes: Shuffle, new: dict[str, Shuffle], step: Step, partition: int, start: int
) -> int:
    """Send on what is new in a partition, and return the number of new functions."""
    plan, space = step.plan, step.plan.space
    flat = plan.columns("flat")[0].read(range(step.before.flat.stop))
    numbers, functions, is_model = select(
        step.candidates(), routes.receive(partition), flat, plan.grammar, space
    )
    fingerprint = functions.exact[identifying_field(space.up_to_factor)]
    viable = viable_samples(functions.masks, space.up_to_factor)
    models = np.flatnonzero(is_model)
    found = {
        "functions": (np.arange(len(numbers)), functions),
        "models": (models, (functions.codes, fingerprint, viable)),
        "substitutes": (_reparametrisations(functions, plan), (functions.codes,)),
        "flat": (models[(fingerprint[models] == 0) & space.up_to_factor], (viable,)),
    }
    for table, shuffle in new.items():
        rows, columns = found[table]
        own, receivers = [x.take(rows, axis=0) for x in columns], numbers[rows] // step.span
        if table == "models" and len(plan.grammar.parameters) > 1:  # Renamings must meet first.
            keys = canonical_fingerprints(Formulas(own[0], plan.constants), space)
            receivers = partitions_of(keys.view(np.int64), shuffle.receivers)
        send(shuffle, partition, start, numbers[rows], own, receivers)
    return len(numbers)


def _reparametrisations(functions: Functions, plan: Plan) -> IntArray:
    rows = np.flatnonzero(functions.exact["slope"] == 0)
    rows = rows[~(functions.codes[rows] == VARIABLE).any(axis=1)]
    return np.compress(growth_with_parameter(functions.codes[rows], plan.constants) != 0, rows)


def _append(
    step: Step, phase: str, table: str, shuffle: Shuffle, run: Runner, report: Report
) -> range:
    """Write a shuffle's rows after those of the sizes below, and return their range."""
    first = getattr(step.before, table).stop
    *starts, stop = (first + start for start in shuffle.starts())
    step.complete(f"append-{phase}", partial(_write, table, shuffle), starts, run, report)
    shuffle.rows.delete()
    return range(first, stop)


def _write(table: str, shuffle: Shuffle, step: Step, unit: int, start: int) -> int:
    plan, (_, *columns) = step.plan, receive(shuffle, unit)
    for column, rows in zip(plan.columns(table), columns, strict=True):
        column.write(start, rows)
    if table == "models":
        models = Models._make(columns)
        canonical = models.fingerprint.view(np.uint64)
        if len(plan.space.symmetries) > 1:
            canonical = canonical_fingerprints(Formulas(models.codes, plan.constants), plan.space)
        plan.canonical.write(start, canonical)
    return len(columns[0])


def _without_permutations(step: Step, models: Shuffle, run: Runner, report: Report) -> Shuffle:
    """Keep one of the models that differ only in their parameters' names."""
    kept = step.shuffle("named", "models", models.receivers, models.receivers)
    step.complete("name", partial(_name, models, kept), models.starts()[:-1], run, report)
    models.rows.delete()
    return kept


def _name(models: Shuffle, kept: Shuffle, step: Step, unit: int, start: int) -> int:
    numbers, *columns = receive(models, unit)
    rows, named = without_permutations(Models._make(columns), step.plan.constants, step.plan.space)
    send(kept, unit, start, numbers[rows], named, numbers[rows] // step.span)
    return len(rows)


def _without_collapsed(step: Step, new: range, run: Runner, report: Report) -> Shuffle:
    """Drop each new model whose parameters collapse, if the smaller model that it is has a row."""
    index = build_index(step.plan, f"{step.size}.smaller", new.stop, [()], run, report)
    parts = spans(new.start, new.stop, step.plan.unit_size(len(new)))
    kept = step.shuffle("uncollapsed", "models", len(parts), len(parts))
    step.complete("collapse", partial(_collapse, index, new, kept), parts, run, report)
    index.slots.delete()
    return kept


def _collapse(index: Index, new: range, kept: Shuffle, step: Step, unit: int, own: range) -> int:
    models = step.plan.models(new.stop)
    formulas = Formulas(models.codes[own.start : own.stop], step.plan.constants)
    is_dropped = has_smaller_model(formulas, models, index.find, step.plan.space)
    rows = own.start + np.flatnonzero(~is_dropped)
    send(kept, unit, own.start - new.start, rows, models.take(rows), np.full(len(rows), unit))
    return len(rows)
