"""Catalogues to browse, which take no fit to make."""

import json
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np

from cosmogen_esr.catalogue.assembly import write_catalogue
from cosmogen_esr.catalogue.format import Header
from cosmogen_esr.catalogue.results import Results
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.columns import HISTORY_SCALE_FACTORS as A
from cosmogen_esr.expressions.operators import FIRST_CONSTANT
from cosmogen_esr.expressions.parsing import parse

FORMAT_1 = Path(__file__).with_name("format1")
"""What version 0.1.0 wrote for `run tensions --set max_complexity=6 --set confirm.top=1`."""
FORMAT_2 = Path(__file__).with_name("format2")
"""What version 0.2.0 wrote, gzipped, for `desi-eos` to complexity 5 with two generations, data of
the background alone, a check and confirmation. Beside each, `rows.csv` is its `frame()` in 0.2.0.
"""

HOSTILE = "=1+1 <script>window.ran = 1</script> --> </style> \\input{x} $x^$ & 5% #_~ @y \x1b[31m é"
UNIFORM = {"min": -3.0, "max": 3.0, "scale": "linear"}
# id: formula, parameters, w(a), χ², engine, family
MODELS = {
    2: ("-1", {}, -1 + 0 * A, 100.0, 2, 2),
    5: ("D", {"D": -0.95}, -0.95 + 0 * A, 99.0, 1, 5),
    6: ("-D", {"D": 0.95}, -0.95 + 0 * A, 99.1, 1, 5),
    11: ("D/a", {"D": -0.7}, -0.7 / A, 92.0, 2, 7),
    12: ("D + a*D2", {"D": -1.6, "D2": 0.8}, -1.6 + 0.8 * A, 88.0, 2, 12),
    40: ("log(a*D) - 1", {"D": 1.2}, np.log(1.2 * A) - 1, 90.0, 1, 40),
}
REJECTED = 41, "exp(a)"
BASELINES = (
    ("LCDM", "-1", {}, -1 + 0 * A, 100.2, 100.0),
    ("wCDM", "D", {"D": -0.95}, -0.95 + 0 * A, 99.0, 99.0),
    ("w0waCDM", "D + D2*(1 - a)", {"D": -0.8, "D2": -0.8}, -1.6 + 0.8 * A, 88.0, 88.0),
)


def _fit(formula, parameters, w, chi2, engine, data):
    terms = {
        "likelihood": chi2 / 2,
        "structure": 0.8 * (parse(formula).complexity[0] - 3) * bool(parameters),
        "constants": 0.0,
        "parameters": 1.5 * len(parameters),
    }
    cells = {
        "status": np.uint8(1),
        "reason": b"",
        "engine": np.uint8(engine),
        "trusted": True,
        "chi2": chi2,
        "chi2_fast": chi2 + 0.2 * (engine == 2),
        f"chi2_by_data/{data}": chi2 - 10,
        "chi2_by_data/bbn": 10.0,
        "check/pantheon-plus": 1400 + 2 * (100 - chi2) if engine == 2 else np.nan,
        "n_parameters": np.uint8(len(parameters)),
        "description_length": sum(terms.values()),
        **{f"description_length_terms/{name}": x for name, x in terms.items()},
        "zeroed": np.uint16(0),
        "log_evidence": -chi2 / 2 - 3 * len(parameters),
        "viable_fraction": 0.5 ** len(parameters),
        **{f"parameters/{name}": parameters.get(name, np.nan) for name in ("D", "D2")},
        **{f"errors/{name}": np.float32(0.25) for name in parameters},
        "parameters/h": chi2 / 140,
        "errors/h": np.float32(0.0625),
        "derived/H0": chi2 / 1.4,
        "derived/S8": 0.7 + chi2 / 1000,
        "derived/w0": w[-1],
        "derived/wa": (w[-2] - w[-1]) / (A[-1] - A[-2]),
        "at_edge": np.uint16(0),
        "w": w.astype(np.float32),
    }
    return {name: np.array([cell]) for name, cell in cells.items()}


def _table(texts, reasons=None):
    parsed = [parse(text) for text in texts]
    table = Results(np.array(texts, "S"), np.array([f.complexity[0] for f in parsed]), reasons)
    assert all(set(f.constants) <= {1} and f.codes.max() <= FIRST_CONSTANT for f in parsed)
    codes = np.array([np.pad(f.codes[0], (0, 8 - f.codes.shape[1])) for f in parsed])
    return table, codes


def _residuals_of(data):
    def residuals_of(rows):
        x = np.array([0.3, 0.7, 1.1, 2.3])
        curves = np.array([1.5, -1, 0.5, 0.2]) * (rows["chi2"][:, None] - 85) / 15
        panel = {"data": data, "title": "D_M", "x_label": "z", "log_x": False}
        lone = {"data": "bbn", "title": "", "x_label": "", "log_x": False}
        return [
            SimpleNamespace(**panel, x=x, residuals=curves),
            SimpleNamespace(**lone, x=x[:1], residuals=curves[:, :1]),
        ]

    return residuals_of


def _merged(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}


def change_header(folder, attribute, **changes):
    """Lay some keys over one of a catalogue's attributes, and return the folder."""
    with h5py.File(folder / "catalogue.h5", "r+") as file:
        file.attrs[attribute] = json.dumps(_merged(json.loads(file.attrs[attribute]), changes))
    return folder


def made_up(folder, *, note="", data="desi-dr2", unfinished=None):
    """Write an `eos` catalogue of invented numbers, whose ids have gaps as after `rescore`."""
    models, codes = _table([*(model[0] for model in MODELS.values()), REJECTED[1]])
    models.columns |= {
        "id": np.array([*MODELS, REJECTED[0]]),
        "codes": codes,
        "fingerprint": np.arange(len(codes), dtype=np.uint64),
        "family": np.array([*(model[-1] for model in MODELS.values()), REJECTED[0]]),
        "origin": np.array([0, 0, 0, 0, 0, 1, 0], np.uint8),
        "generation": np.array([0, 0, 0, 0, 0, 3, 0], np.uint16),
        "parents": np.array([[-1, -1]] * 5 + [[11, -1], [-1, -1]]),
    }
    for index, model in enumerate(MODELS.values()):
        models.record(np.array([index]), _fit(*model[:-1], data))
    models.put(np.array([6]), {"status": np.array([2]), "reason": np.array([Verdict.EARLY])})
    baselines, _ = _table([row[1] for row in BASELINES for _ in range(2)], models.reasons)
    baselines.columns["name"] = np.array([row[0] for row in BASELINES], "S").repeat(2)
    for index in range(6):
        _, *model, screened, confirmed = BASELINES[index // 2]
        fit = _fit(*model, confirmed if index % 2 else screened, 1 + index % 2, data)
        baselines.record(np.array([index]), fit)
    operators = ["add", "sub", "mul", "div", "exp", "log", "neg"]
    campaign = {
        "note": note,
        "grammar": {"parameters": ["D", "D2"], "operators": operators, "constants": [1]},
        "ansatz": "eos",
        "max_complexity": 8,
        "data": [data, "bbn"],
        "check": ["pantheon-plus"],
        "rank_by": "description_length",
        "parameters": {"D": UNIFORM, "D2": None, "h": {"min": 0.5, "max": 0.9, "scale": "linear"}},
        "screen": {"engine": "fast"},
        "confirm": {"engine": "class", "top": 3},
    }
    provenance = {
        "version": "0.2.0",
        "class": "3.4.5",
        "calibration": "ppf",
        "data": {
            name: {"citation": f"The makers of {name}", "sha256": {}} for name in campaign["data"]
        },
        "baseline_priors": {"wCDM": {"D": UNIFORM}, "w0waCDM": {"D": UNIFORM, "D2": UNIFORM}},
    }
    counts = {"trees": 90, "functions": 20, "models": 7, "passed": 6, "screened": 6}
    counts |= {"confirmed": 3, "failed": 0, "rejected": 1}
    header = Header(campaign, provenance, counts, {"screen": 1.0}, 2, unfinished)
    folder.mkdir(exist_ok=True)
    write_catalogue(folder / "catalogue.h5", header, models, baselines, _residuals_of(data))
    return folder
