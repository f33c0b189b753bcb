import numpy as np
import pytest

from rainbow_keras.networks.dueling import dueling


@pytest.mark.parametrize(
    ("kind", "expected"), [("avg", [8, 9, 13]), ("max", [5, 6, 10]), ("naive", [11, 12, 16])]
)
def test_dueling(kind, expected):
    np.testing.assert_allclose(dueling(np.array([[10.0, 1, 2, 6]]), kind), [expected])
