"""From a campaign's entries to the data that it fits and checks, with nothing counted twice."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple

from cosmogen_esr.errors import InputError, shown, unknown_name
from cosmogen_esr.likelihoods.data_sets import REGISTRY
from cosmogen_esr.settings.data import DataEntry
from cosmogen_esr.settings.schema import Campaign

CALIBRATION_PRIOR = "planck-calibration"

# What MontePython's own likelihoods measure.
_MONTEPYTHON = {
    "supernovae": r"JLA.*|Pantheon.*|sn",
    "the Cepheid distances": r"hst|sh0es|absolute_M|Pantheon_Plus_SH0ES",
    "BAO in the same volume": r"bao|bao_(angular|known_rs)|bao_(fs_)?e?boss.*|.*desi_dr\d.*",
    "cosmic chronometers": r"cosmic_clocks.*",
    "KiDS's cosmic shear": r"K1K_.*|kids450.*|kv450.*",
    "the primordial abundances": r"bbn.*",
    "the CMB's lensing": r"Planck\d*_lensing",
    "the CMB at high ℓ": r"wmap.*|clik_wmap_full",
    "the CMB's temperature at low ℓ": r"wmap.*|clik_wmap.*|lowlike",
    "the CMB's polarisation at low ℓ": r"simlow",
}
_OFFICIAL_PLANCK = {
    r"Planck\d*_highl": ("planck-lite", "planck-calibration"),
    r"Planck\d*_lowl(_TT|$)": ("planck-lowt",),
    r"Planck\d*_lowl(_EE|$)": ("planck-lowe",),
}


class Selection(NamedTuple):
    """What one label stands for. Several cuts of one source stay one likelihood."""

    source: DataEntry  # with no cut
    ranges: tuple[tuple[float, float], ...]  # of redshift, rising; none if it is not cut

    def covers(self, other: "Selection") -> bool:
        own, others = (part.ranges or [part.source.redshifts] for part in (self, other))
        return self.source == other.source and all(
            any(start <= low and high <= end for start, end in own) for low, high in others
        )


@lru_cache(maxsize=8)
def fitted_selections(campaign: Campaign) -> Mapping[str, Selection]:
    """Return the data to fit, with the prior on `A_planck` if that is fitted to spectra."""
    chosen = _selections(campaign.data)
    for first, second in combinations(chosen.values(), 2):
        if shared := _shared(first.source, second.source):
            raise InputError(
                f'"{first.source.label}" and "{second.source.label}" share {shared}, which would '
                "be counted twice. Keep one in data; the other can go in check."
            )
    has_spectra = any(REGISTRY[label].kind == "spectra" for label in chosen if label in REGISTRY)
    if has_spectra and "A_planck" in campaign.parameters.fitted:
        chosen |= _selections([CALIBRATION_PRIOR])
    return chosen


@lru_cache(maxsize=8)
def checked_selections(campaign: Campaign) -> Mapping[str, Selection]:
    """Return the data to check. Each is reported alone, so they may overlap any other."""
    fitted, checked = fitted_selections(campaign), _selections(campaign.check)
    for label in checked.keys() & fitted.keys():
        _check_one_source([fitted[label].source, checked[label].source])
    return {
        label: selection
        for label, selection in checked.items()
        if not (label in fitted and fitted[label].covers(selection))
    }


def replaced_by_montepython(campaign: Campaign) -> set[str]:
    """Return the data that give way in chains to MontePython's likelihood of the same thing.

    Those are Planck's spectra, and priors that stand for one number. Other overlaps are refused.
    """
    replaced: set[str] = set()
    for name in campaign.montepython.likelihoods:
        replaced.update(*(ours for x, ours in _OFFICIAL_PLANCK.items() if re.match(x, name)))
        for label, selection in fitted_selections(campaign).items():
            for measured in _measures(selection.source):
                if not re.fullmatch(_MONTEPYTHON.get(measured, ""), name, re.IGNORECASE):
                    continue
                if REGISTRY[label].kind != "number":
                    raise InputError(
                        f'MontePython\'s "{name}" and "{label}" share {measured}, which would be '
                        f'counted twice. Take "{label}" out of data.'
                    )
                replaced.add(label)
    return replaced


def _selections(entries: Sequence[str | DataEntry]) -> dict[str, Selection]:
    by_label: dict[str, list[DataEntry]] = {}
    for given in entries:
        entry = DataEntry(name=given) if isinstance(given, str) else given
        _check_entry(entry)
        by_label.setdefault(entry.label, []).append(entry)
    return {label: _joined(cuts) for label, cuts in by_label.items()}


def _check_entry(entry: DataEntry) -> None:
    if entry.name is None:
        if entry.label in REGISTRY:
            raise InputError(f"{entry.file} has the name of one of our data sets. Rename it.")
    elif entry.name not in REGISTRY:
        if "." in entry.name:
            name = shown(entry.name)
            hint = f'Your own table is written {{ file = "{name}" }}.'
            raise InputError(f'unknown data set "{name}". {hint}')
        message = unknown_name("data set", entry.name, REGISTRY)
        raise InputError(f"{message} `cosmogen-esr data` lists them.")
    elif entry != entry.uncut and REGISTRY[entry.name].kind != "redshifts":
        raise InputError(f'"{entry.name}" has no redshifts, so z_min and z_max cannot cut it.')


def _check_one_source(entries: Sequence[DataEntry]) -> None:
    if len({entry.uncut for entry in entries}) > 1:
        raise InputError(
            f'two entries are named "{entries[0].label}" but differ in folder, covariance or '
            "free_offset. Results are listed by a file's name, so give each its own."
        )


def _joined(cuts: Sequence[DataEntry]) -> Selection:
    _check_one_source(cuts)
    source, ranges = cuts[0].uncut, tuple(sorted(cut.redshifts for cut in cuts))
    if any(after[0] < before[1] for before, after in pairwise(ranges)):
        raise InputError(
            f'"{source.label}" is listed twice for the same redshifts, and would be counted twice.'
        )
    return Selection(source, () if source in cuts else ranges)


def _measures(source: DataEntry) -> list[str]:
    return [] if source.name is None else REGISTRY[source.name].measures


def _shared(first: DataEntry, second: DataEntry) -> str | None:
    """Cuts do not help: releases and compilations share calibrations, and bins that straddle."""
    if first.file_sha256 and first.file_sha256 == second.file_sha256:
        return "their contents"
    return next((what for what in _measures(first) if what in _measures(second)), None)
