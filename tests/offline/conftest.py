import pytest

from rainbow_keras.offline import selection
from rainbow_keras.offline.evaluation import judging


@pytest.fixture(autouse=True, scope="module")
def quick_evaluation():
    """These tasks are so short that a few iterations of few networks find their values."""
    with pytest.MonkeyPatch.context() as patch:
        for module in (selection, judging):
            patch.setattr(module, "_NB_NETWORKS", 2)
            patch.setattr(module, "_NB_ITERATIONS", 15)
        yield
