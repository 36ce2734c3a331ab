from types import SimpleNamespace

import pytest

from cosmogen_esr.campaign import jobs
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.columns import failure, with_results
from cosmogen_esr.engines.registry import fast_engine


@pytest.fixture(autouse=True)
def _without_pages(no_report):
    pass


@pytest.fixture
def stand_in(monkeypatch):
    """Replace CLASS by an engine that adds `error(formula, w0)` to χ², or fails if that is None.

    Return the list of the formulas that it gets, but for the baselines wCDM and w0waCDM.
    """

    def install(error):
        fitted = []

        def engine_for(name, campaign, *_):
            fast = fast_engine(campaign, coverage_of(campaign))

            def fit(formula):
                text, row = formula.text()[0].decode(), fast.fit(formula)
                is_counted = campaign.ansatz == "fluid"
                fitted.extend([text] * is_counted)
                if (offset := error(text, row["derived/w0"].item()) if is_counted else 0) is None:
                    return failure(name, "CLASS: it broke")
                by_data = {name: row[f"chi2_by_data/{name}"].item() for name in fast.data.fitted}
                by_data["sh0es"] += offset
                return with_results(row, name, by_data, {})

            return fast if name == "fast" else SimpleNamespace(fit=fit)

        monkeypatch.setattr(jobs, "engine_for", engine_for)
        return fitted

    return install
