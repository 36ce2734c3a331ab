"""The names that settings and options choose from. The command line loads this, so it is light."""

from typing import Literal, get_args

EngineName = Literal["fast", "class", "montepython"]
Ranking = Literal["score", "chi2", "description_length", "log_evidence"]
Perturbations = Literal["ppf", "none"]
Stage = Literal["enumerate", "pretest", "screen", "refine", "confirm"]
STAGES: tuple[Stage, ...] = get_args(Stage)
