"""Best fits with cosmic shear, which the compiled searches cannot score: SciPy's least squares."""

from dataclasses import dataclass

import numpy as np

from cosmogen_esr.arrays import Columns, FloatArray
from cosmogen_esr.engines.columns import EDGE_BITS, parameter_bits
from cosmogen_esr.engines.cube import Region, place_of
from cosmogen_esr.engines.fast import FastEngine
from cosmogen_esr.engines.protocol import Point, parameter_names
from cosmogen_esr.engines.shear import FastShear
from cosmogen_esr.expressions.formulas import Formulas

_STEP = 1e-6  # of a prior's width
_SCATTER, _STARTS = 64, 8  # tried over the formula's prior; and kept, for each of its parameters
_GLANCE, _POLISH, _POLISHED = 8, 100, 2  # steps from every start, and from the best few


@dataclass(frozen=True)
class JointFit:
    """One formula's χ², on a cube whose axes are the priors of the fitted parameters."""

    rest: FastEngine  # with the other fitted data, and no checks
    shear: FastShear
    formula: Formulas
    offset: FloatArray | float = 0.0  # is added to shear's residuals

    @property
    def own(self) -> list[str]:
        fixed = self.rest.campaign.parameters.fixed
        return [name for name in parameter_names(self.formula) if name not in fixed]

    @property
    def names(self) -> list[str]:
        return [*self.own, *self.rest.campaign.parameters.fitted, *self.shear.fitted]

    def best(self, start: Point) -> Point:
        """Descend from the best fit to the other data, and from across the formula's prior."""
        glances = [self._descend(x, _GLANCE) for x in self._starts(self._place(start))]
        glances.sort(key=self._chi2)
        return self._point(min(map(self._polish, glances[:_POLISHED]), key=self._chi2))

    def nearest(self, start: Point) -> Point:
        return self._point(self._polish(self._place(start)))

    def chi2(self, point: Point) -> float:
        """Return χ², less a constant."""
        return self._chi2(self._place(point))

    def columns(self, point: Point) -> Columns:
        """Return `at_edge`, and the errors that owe more to the data than to the prior."""
        x, names, size = self._place(point), self.names, len(self.names)
        if not size:
            return {}
        moves = 1e-4 * np.eye(size)
        is_viable = np.isfinite(self._residuals(np.concatenate([x - moves, x + moves]).clip(0, 1)))
        at_edge = (np.minimum(x, 1 - x) < 1e-4) | ~is_viable.all(axis=1).reshape(2, -1).all(axis=0)
        slopes = self._slopes(x)
        covariance = np.linalg.inv(slopes.T @ slopes + 12 * np.eye(size))
        variances = np.diag(covariance)
        is_measured = 12 * (covariance**2).sum(axis=1) < variances / 2
        steps = np.where(x < 0.5, _STEP, -_STEP)
        moved = self._point(x + steps)
        rates = np.array([moved[name] - point[name] for name in names]) / steps
        sizes = np.where(is_measured, rates * variances**0.5, np.nan).astype(np.float32)
        errors = {f"errors/{name}": sizes[[axis]] for axis, name in enumerate(names)}
        flagged = np.isin(names, EDGE_BITS)
        bits = parameter_bits(np.array(names)[flagged].tolist(), at_edge[None, flagged])
        return {"at_edge": bits, **errors}

    def _points(self, places: FloatArray) -> Columns:
        parameters = self.rest.campaign.parameters
        return Region({x: parameters.prior(x) for x in self.names}, parameters.fixed).points(places)

    def _point(self, place: FloatArray) -> Point:
        return {name: float(x[0]) for name, x in self._points(place[None]).items()}

    def _place(self, point: Point) -> FloatArray:
        prior = self.rest.campaign.parameters.prior
        place = [place_of(prior(x), point[x]) if x in point else 0.5 for x in self.names]
        return np.array(place, float).clip(0, 1)

    def _residuals(self, places: FloatArray) -> FloatArray:
        """Return [place, residual], with NaN where the model is not viable."""
        points = self._points(places)
        found = self.shear.added_to(self.rest.evaluate_many(self.formula, points), points)
        found["residuals"][:, -self.shear.size :] += self.offset
        return np.asarray(found["residuals"])

    def _chi2(self, place: FloatArray) -> float:
        return float(np.nan_to_num((self._residuals(place[None]) ** 2).sum(), nan=np.inf))

    def _slopes(self, place: FloatArray, first: int = 0) -> FloatArray:
        """Return [residual, axis from `first` on]. A step that leaves the model has no slope."""
        steps = np.where(place < 0.5, _STEP, -_STEP)
        found = self._residuals(np.vstack([place, place + np.diag(steps)[first:]]))
        slopes = (found[1:] - found[0]).T / steps[first:]
        return np.where(np.isfinite(slopes), slopes, 0.0)

    def _starts(self, place: FloatArray) -> list[FloatArray]:
        from scipy.stats import qmc  # slow to load, and other data do not need it

        count = len(self.own)
        if not count:
            return [place]
        places = np.tile(place, (_SCATTER, 1))
        places[:, :count] = qmc.Sobol(count, rng=0).random(_SCATTER)
        viable = places[np.isfinite(self._residuals(places)).all(axis=1)]
        return [place, *viable[: _STARTS * count]]

    def _polish(self, place: FloatArray) -> FloatArray:
        # A descent stops where the model stops being viable, so the rest then go on alone.
        return self._descend(self._descend(place, _POLISH), _POLISH, len(self.own))

    def _descend(self, place: FloatArray, steps: int, first: int = 0) -> FloatArray:
        from scipy.optimize import least_squares

        def whole(free: FloatArray) -> FloatArray:
            return np.concatenate([place[:first], free])

        def residuals(free: FloatArray) -> FloatArray:
            return np.asarray(self._residuals(whole(free)[None])[0])

        def slopes(free: FloatArray) -> FloatArray:
            return self._slopes(whole(free), first)

        start = place[first:].clip(1e-9, 1 - 1e-9)
        if not len(start) or self._chi2(whole(start)) == np.inf:
            return place
        found = least_squares(residuals, start, slopes, (0, 1), ftol=1e-7, max_nfev=steps)
        return whole(found.x)
