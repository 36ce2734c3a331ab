"""Why a model cannot be used."""

from enum import IntEnum


class Verdict(IntEnum):
    """Ordered so that, of the faults at several values of D, the highest is the one to report."""

    VIABLE = 0
    NOT_REAL = 1
    IMPRECISE = 2
    DIVISION = 3
    POLE = 4
    EARLY = 5
    W_TOO_HIGH = 6
    W_TOO_LOW = 7
    PENALTY = 8
    NO_CLOSURE = 9
    SINGULAR_POTENTIAL = 10
    NEGATIVE_POTENTIAL = 11
    OSCILLATES = 12
    NEGATIVE_MATTER = 13

    @property
    def reason(self) -> str:
        return _REASONS[self]


_REASONS = {
    Verdict.VIABLE: "",
    Verdict.NOT_REAL: "the density is not real at some time",
    Verdict.IMPRECISE: "the density overflows, cancels to nothing, or varies too fast to resolve",
    Verdict.DIVISION: "f has a pole: it divides by zero at some time",
    Verdict.POLE: "the density and w have a pole, where f passes through zero",
    Verdict.EARLY: "w is positive at early times, where dark energy must fade",
    Verdict.W_TOO_HIGH: "w rises above pretest.w_limits where dark energy matters",
    Verdict.W_TOO_LOW: "w falls below pretest.w_limits where dark energy matters",
    Verdict.PENALTY: "the penalty on w and the sound speed exceeds pretest.max_penalty",
    Verdict.NO_CLOSURE: "the potential is too steep for the field to reach today's density",
    Verdict.SINGULAR_POTENTIAL: "the potential is singular, or not real, along the field's path",
    Verdict.NEGATIVE_POTENTIAL: "the potential goes negative along the field's path",
    Verdict.OSCILLATES: "the field oscillates too fast to resolve",
    Verdict.NEGATIVE_MATTER: "the density of cold dark matter goes negative",
}
