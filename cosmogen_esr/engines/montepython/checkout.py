"""Read what we need from the user's MontePython checkout. Nothing here writes to it."""

import ast
import re
import shutil
from collections import ChainMap
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from cosmogen_esr.cosmology.parameters import NAMES
from cosmogen_esr.errors import InputError, unknown_name
from cosmogen_esr.likelihoods.files import CLONE
from cosmogen_esr.settings.schema import MontePython, Range

_PARAMETER_LINE = re.compile(r"^data\.parameters\[['\"](.+?)['\"]\]\s*=\s*(\[.*?\])", re.MULTILINE)
_EXPERIMENTS_LINE = re.compile(r"^data\.experiments\s*=\s*(\[.*?\])", re.MULTILINE)
_NUISANCE_LINE = re.compile(r"^\w+\.use_nuisance\s*=\s*(\[.*?\])", re.MULTILINE)


class Parameter(NamedTuple):
    """An entry of MontePython's `data.parameters`."""

    start: float
    low: float | None = None
    high: float | None = None
    step: float = 0.0  # 0 fixes it
    scale: float = 1.0
    role: str = "nuisance"


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def _literal(source: str) -> Any:
    """Return the value of a list in one of MontePython's files, which is never run."""
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(source)
    return []


@dataclass(frozen=True)
class Checkout:
    root: Path
    settings: MontePython

    def _data_file(self, likelihood: str) -> str:
        return _text(self.root / "montepython" / "likelihoods" / likelihood / f"{likelihood}.data")

    def nuisance_parameters(self) -> dict[str, Parameter]:
        """Return those that the likelihoods use: as set, or else as in the checkout's examples."""
        given = {name: _from_prior(name, prior) for name, prior in self.settings.nuisance.items()}
        found: dict[str, Parameter] = {}
        all_declare = True
        for likelihood in self.settings.likelihoods:
            examples, data_file = self._examples(likelihood), self._data_file(likelihood)
            known = dict(ChainMap(given, *examples))
            if declared := _NUISANCE_LINE.findall(data_file):
                names = _literal(declared[-1])
            else:  # its code may name some; for clik, they are those that all its examples share
                all_declare = False
                shared = examples[0] if examples and "path_clik" in data_file else {}
                names = [name for name in shared if all(name in other for other in examples)]
            for name in names:
                if name not in known and name not in NAMES:
                    raise InputError(
                        f"{likelihood} needs the nuisance parameter {name}, and no file in "
                        f"{self.root / 'input'} gives its prior. Set montepython.nuisance.{name}."
                    )
            found |= {name: known[name] for name in names if name not in NAMES}
        for name in given:
            if name in NAMES:
                raise InputError(f"set {name} as parameters.{name}, not in montepython.nuisance.")
            if all_declare and name not in found:
                raise InputError(f"montepython.nuisance: no likelihood in use has {name}.")
        return found | given

    def _examples(self, likelihood: str) -> list[dict[str, Parameter]]:
        """Return the nuisance parameters of each input file that uses a likelihood."""
        texts = (_text(path) for path in sorted((self.root / "input").glob("*.param")))
        return [
            {
                name: _from_entry(*entry)
                for name, source in _PARAMETER_LINE.findall(text)
                if (entry := _literal(source))[5:] == ["nuisance"]
            }
            for text in texts
            if any(likelihood in _literal(names) for names in _EXPERIMENTS_LINE.findall(text))
        ]

    def mirror_data(self, target: Path) -> None:
        """Link to the data, but copy what is in use: some likelihoods rewrite theirs."""
        named = "".join(self._data_file(likelihood) for likelihood in self.settings.likelihoods)
        target.mkdir()
        for entry in (self.root / "data").glob("*"):
            if not re.search(rf"['\"/]{re.escape(entry.name)}['\"/]", named):
                (target / entry.name).symlink_to(entry)
            elif entry.is_file():
                shutil.copyfile(entry, target / entry.name)
            else:  # not copytree, which would keep a read-only checkout's permissions
                for file in filter(Path.is_file, entry.rglob("*")):
                    copy = target / file.relative_to(entry.parent)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, copy)


def _from_entry(start: float, low: float | None, high: float | None, *rest: Any) -> Parameter:
    """To MontePython's chains, a bound that is spelled -1 is no bound, and -1.0 is one."""
    low, high = (None if str(end) == "-1" else end for end in (low, high))
    return Parameter(start, low, high, *rest)


def _from_prior(name: str, prior: Range | float) -> Parameter:
    if isinstance(prior, Range):
        if prior.scale == "log":
            raise InputError(f'montepython.nuisance.{name}: MontePython has no scale = "log".')
        return Parameter(
            (prior.min + prior.max) / 2, prior.min, prior.max, (prior.max - prior.min) / 20
        )
    return Parameter(prior)


def find_checkout(settings: MontePython) -> Checkout:
    """Return the checkout, after checking that it has all that the settings ask for."""
    if settings.path is None:
        raise InputError(
            f"MontePython is on no package index. Get it with `{CLONE}`, "
            "and add --set montepython.path=montepython_public."
        )
    root = Path(settings.path)
    if not (root / "montepython" / "MontePython.py").is_file():
        raise InputError(
            f"montepython.path is {root}, which has no montepython/MontePython.py. "
            f"Give the folder that `{CLONE}` makes."
        )
    known = [
        path.parent.name for path in (root / "montepython" / "likelihoods").glob("*/__init__.py")
    ]
    for name in settings.likelihoods:
        if name not in known:
            raise InputError(unknown_name("MontePython likelihood", name, sorted(known)))
    checkout = Checkout(root, settings)
    checkout.nuisance_parameters()
    return checkout
