import numpy as np
from toys import tensor

from rainbow_keras.learning.heads.scalar import huber


def test_huber_gives_one_value_per_sample():
    errors = tensor([0.5, -1, -3])
    np.testing.assert_allclose(huber(errors, 1.0), [0.125, 0.5, 2.5])
    np.testing.assert_allclose(huber(errors, None), [0.125, 0.5, 4.5])
