import numpy as np
import pytest
from toys import targets_for


@pytest.mark.parametrize(("double", "value"), [(True, 0.1), (False, 0.3)])
def test_the_articles_example(double, value):
    found, _ = targets_for([0.3, 0.2, 0.1], [0.1, 0.2, 0.3], enable_double_dqn=double)
    assert found == pytest.approx(value)


def test_a_forbidden_action_is_never_best():
    assert targets_for(None, [9, -5, -7], forbidden=[1, 0, 0])[0] == -5


@pytest.mark.parametrize(("double", "chosen"), [(True, 0), (False, 1)])
def test_under_c51_the_chooser_goes_by_the_mean_and_the_target_gives_the_shape(double, chosen):
    # Online, action 1 has the likeliest top atom, but action 0 has the higher mean.
    online, target = [[0.1, 0.6, 0.3], [0.55, 0.05, 0.4]], [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]]
    c51 = {"enable_c51": True, "nb_atoms": 3, "v_min": -1, "v_max": 1}
    mean, chances = targets_for(np.log(online), np.log(target), enable_double_dqn=double, **c51)
    np.testing.assert_allclose(chances, target[chosen], atol=1e-6)
    assert mean == pytest.approx([-0.3, 0.6][chosen], abs=1e-6)
