import pytest

from tests.expressions.spaces import FLUID, catalogue


@pytest.fixture
def models():
    """The paper's grammar to complexity 10."""
    return catalogue(10, FLUID)
