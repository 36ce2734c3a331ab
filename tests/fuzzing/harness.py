"""Each property runs twice: seeded and short, and under `-m slow` long and with fresh examples."""

import inspect
import time
import warnings
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cosmogen_esr.errors import InputError

PASTED = "−–×“”‘’\u00a0\u200b\ufeffé²０\0\t\r\n\x1b\\"


def fuzz(strategy, *, quick, long, outcomes=("read", "refused")):
    """Make a test of `check(example, *fixtures)`, which must come to each of these outcomes."""

    def decorate(check):
        fixtures = list(inspect.signature(check).parameters)[1:]
        sizes = [pytest.param(quick, id="quick"), pytest.param(long, marks=pytest.mark.slow)]

        @pytest.mark.parametrize("size", sizes)
        def test(size, request):
            given_fixtures, seen = [request.getfixturevalue(x) for x in fixtures], Counter()

            @settings(
                max_examples=size, derandomize=size == quick, suppress_health_check=[*HealthCheck]
            )
            @given(strategy)
            def run(example):
                with warnings.catch_warnings(action="error"):
                    seen[check(example, *given_fixtures) or "read"] += 1

            start = time.process_time()
            run()
            print(f"\n{check.__name__}: {dict(seen)} in {time.process_time() - start:.0f} CPU-s")
            assert seen.keys() >= set(outcomes)

        return test

    return decorate


def attempt(read, *arguments):
    """Return the result or the refusal, which must be one short line that a terminal can show."""
    try:
        return read(*arguments), None
    except InputError as error:
        message = str(error)
        assert message.isprintable() and len(message) < 800 and message[-1] in ".?", message
        return None, message


def mutations(samples, pieces):
    """Return samples in which a few stretches are deleted, repeated or replaced by pieces."""
    pieces = st.sampled_from(pieces) | st.sampled_from(PASTED) | st.text(max_size=2)
    edit = st.tuples(st.integers(0, 9999), st.sampled_from([0, 0, 1, 1, 2, 9]), st.none() | pieces)

    def mutated(text, edits):
        for place, length, piece in edits:
            start = place % (len(text) + 1)
            new = 2 * text[start : start + length] if piece is None else piece
            text = text[:start] + new + text[start + length :]
        return text

    return st.builds(mutated, samples, st.lists(edit, min_size=1, max_size=3))
