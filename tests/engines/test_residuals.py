import numpy as np
import pytest

from cosmogen_esr.engines.protocol import model_at
from cosmogen_esr.engines.residuals import panels
from cosmogen_esr.expressions.parsing import parse
from tests.support import engine_of, full


def panels_of(*overrides, **point):
    engine = engine_of("desi", *overrides)
    observables = engine.observables(*model_at("fluid", parse("1"), full(**point)))
    return {(x.data, x.title): x for x in panels(engine.data, observables[None])}


def test_a_residual_is_the_datum_less_the_model_over_its_error(tmp_path):
    (table := tmp_path / "h.csv").write_text("z,quantity,value,error\n0,H,73,2\n0.5,H,1000,1e6")
    [panel] = panels_of(f'data=[{{file="{table}"}}]', h=0.7).values()
    assert panel.x == pytest.approx([0, 0.5], abs=1e-9)
    assert panel.residuals[0] == pytest.approx([1.5, 0], abs=1e-3)


def test_points_lie_where_the_collaborations_put_them():
    found = panels_of()
    assert found["desi-dr2", "D_H/r_d"].x == pytest.approx([0.51, 0.706, 0.934, 1.321, 1.484, 2.33])
    published = [28, 64, 106, 151, 195, 240, 286, 331, 377]
    assert found["planck-lensing", "lensing"].x == pytest.approx(published, abs=12)


def test_binned_residuals_of_noisy_mocks_have_unit_variance():
    every = np.concatenate([x.residuals[0] for x in panels_of("mock.noise=true").values()])
    assert (every.mean(), every.std()) == pytest.approx((0, 1), abs=0.2)
