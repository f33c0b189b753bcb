import numpy as np
import pytest

from rainbow_keras.experiments.plotting.curves import Points
from rainbow_keras.experiments.plotting.spread import Part, Spread

X = np.arange(101.0)
OURS = [Points(X, X + offset) for offset in (-2, -1, 0, 1, 2)]


def test_the_limits_are_students_prediction_interval():
    margin = 3.495 * np.sqrt(2.5) * np.sqrt(1.2)  # from a table of t, with 4 degrees of freedom
    assert Part("", 0, np.arange(-2.0, 3)).limits == pytest.approx((-margin, margin), rel=0.01)


def test_a_short_or_sparse_curve_is_judged_where_it_has_points():
    spread = Spread(Points(np.array([0.0, 40]), np.array([0.0, 40])), OURS)
    assert [part.yours for part in spread.parts] == [20, 35]
    assert spread.parts[1].ours.tolist() == [33, 34, 35, 36, 37]
    assert spread.is_within


def test_a_late_collapse_is_outside_though_the_whole_mean_is_within():
    spread = Spread(Points(X, np.where(X > 95, 50, X)), OURS)
    assert [part.is_within for part in spread.parts] == [True, False]
    assert not spread.is_within


def test_what_gives_no_spread_is_refused():
    with pytest.raises(ValueError, match="two seeds"):
        Spread(OURS[0], OURS[:1])
    with pytest.raises(ValueError, match="too short"):
        Spread(Points(X[:1], X[:1]), OURS)
