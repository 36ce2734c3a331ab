"""Kills at random moments. Each run must end with the catalogue of one that nothing killed."""

import random
from collections import Counter
from signal import SIGINT, SIGKILL, SIGTERM

import pytest

from cosmogen_esr.cache import cache_path
from cosmogen_esr.engines.class_build import SOURCE
from tests.faults.harness import Kill, Trial

STAGES = ("start", "prepare", "enumerate", "pretest", "screen", "refine", "confirm", "catalogue")
RANKS = (0, 1, 2, 2, 3)
SMALL = ["tensions", "--set", "max_complexity=8", "--set", "confirm.top=2"]
SMALL += ["--set", "refine.generations=3", "--set", "refine.offspring=70"]


def random_kill(chance, stage, longest, cue=None):
    number = chance.choice([SIGKILL, SIGTERM, SIGINT])
    targets = ["first", "last", "all", "launcher"] + ["launcher"] * 4 * (number == SIGINT)
    ranks, delay = chance.choice(RANKS), chance.uniform(0, longest)
    return Kill(stage, number, chance.choice(targets), ranks, delay, cue)


def kill_until(quotas, chance, whole, place, each=3):
    """Kill runs until so many kills have struck within the work of each stage."""
    left, longest, runs = Counter(quotas), whole.durations(), 0
    while +left:
        runs += 1
        trial = Trial(place / str(runs), whole.arguments, whole.environment)
        for stage in quotas:
            is_done_anew = stage in ("start", "prepare", "catalogue", "report")
            for _ in range(min(each, left[stage])):
                kill = random_kill(chance, stage, longest[stage] / (1 if is_done_anew else 2))
                is_within = trial.kill(kill)
                print(kill, "" if is_within else "(too late: not counted)")
                left[stage] -= is_within
                if not is_within:
                    longest[stage] *= 0.7
                    if not is_done_anew:
                        break
        trial.finish(chance.choice(RANKS), whole)
        print(f"run {runs} ends with the same catalogue")


def test_a_few_kills_leave_no_process_and_change_nothing(tmp_path):
    whole, killed = Trial(tmp_path / "whole", SMALL), Trial(tmp_path / "killed", SMALL)
    assert whole.run(1) == 0, whole.messages
    chance, durations = random.Random(0), whole.durations()
    for kill in (
        Kill("enumerate", SIGINT, "launcher", 0),
        Kill("screen", SIGKILL, "last", 2),
        Kill("confirm", SIGKILL, "first", 0),
        Kill("catalogue", SIGTERM, "launcher", 1),
    ):
        killed.kill(kill._replace(delay=chance.uniform(0, durations[kill.stage] / 2)))
    killed.finish(2, whole)
    assert killed.messages.count("ΛCDM:") == 1


@pytest.mark.slow
def test_ninety_kills_in_all_stages(tmp_path):
    whole = Trial(tmp_path / "whole", SMALL, {"REPORT": "yes"})
    assert whole.run(2) == 0, whole.messages
    quotas = dict.fromkeys(STAGES, 12) | {"start": 6, "prepare": 4, "report": 8}
    assert sum(quotas.values()) == 90
    kill_until(quotas, random.Random(1), whole, tmp_path)


@pytest.mark.slow
def test_ten_kills_in_the_first_build_of_class_and_in_its_runs(tmp_path):
    arguments = ["background", "--set", "max_complexity=5", "--set", "confirm.top=1"]
    arguments += ["--set", "refine.generations=0"]
    whole, chance = Trial(tmp_path / "whole", arguments, {"REAL": "yes"}), random.Random(2)
    assert whole.run(2) == 0, whole.messages
    SOURCE.get()
    (cache := tmp_path / "cache").mkdir()
    for name in ("archives", "data", "kernels"):
        (cache / name).symlink_to(cache_path(name))
    environment = {"REAL": "yes", "COSMOGEN_ESR_CACHE": str(cache)}
    killed = Trial(tmp_path / "killed", arguments, environment)
    cues = [None, "*/*/build/.base", "*/*/build/input.o", "*/*/build/perturbations.opp"]
    cues += ["*/*/class", "*/*/python/classy/classy_auto.cpp"]
    for turn, cue in enumerate(cues):
        kill = random_kill(chance, "build", 1 if cue else 0.1, cue)
        kill = kill._replace(signal=(SIGTERM, SIGKILL, SIGINT)[turn % 3])
        assert killed.kill(kill, OPTFLAG="-O0")  # only to be quick: these builds are never used
        print(kill, "from", cue)
    longest = whole.durations()["confirm"] / 12
    for _ in range(4):
        kill = random_kill(chance, "confirm", longest)
        assert killed.kill(kill)
        print(kill, "in CLASS")
    killed.finish(2, whole)
    assert not list((killed.place / "tmp").glob("cosmogen-class-*"))
