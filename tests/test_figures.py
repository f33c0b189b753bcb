"""What every figure shares."""

from xml.etree import ElementTree

import matplotlib
import pytest

from rainbow_keras.figures import drawing


@pytest.mark.parametrize(
    ("scale", "limits", "label"),
    [("log", (1e-4, 1), "0.001"), ("log", (2, 7), "3"), ("linear", (0, 3e9), "1e9")],
)
def test_an_axis_shows_numbers_and_no_markup(tmp_path, scale, limits, label):
    users_style = matplotlib.rc_context({"axes.formatter.use_mathtext": True})
    with users_style, drawing(tmp_path / "a.svg", 6, 4) as picture:
        picture.figure.subplots().set(xscale=scale, yscale=scale, xlim=limits, ylim=limits)
    texts = [text.text for text in ElementTree.parse(picture).findall(".//{*}text")]
    assert texts.count(label) == 2
    assert not any("$" in text for text in texts)
