"""The pace of learning: four settings that, where they are None, follow from the run's length.

A short run learns from each step more often, so that every run up to 160,000 steps makes about
as many updates. docs/settings.md has a table of the values.
"""

import dataclasses
from dataclasses import dataclass

_NB_UPDATES = 20_000  # about as many as a short run makes
_UPDATES_PER_TARGET = 50  # between two copies to the target network
_WARM_UP_SHARE = 1 / 40
_SHORTEST_WARM_UP = 200
_LONGEST_RETURN = 7
_RETURN_TIMES_STEPS = 175_000  # between its limits, n is this divided by the run's steps


@dataclass(frozen=True)
class Pace:
    """The values in force. The defaults are those of a long run."""

    nb_steps_warmup: int = 2_000
    train_interval: int = 8
    target_model_update: float = 400
    multireward_steps: int = 3

    def obeying(self, settings: object) -> "Pace":
        """This pace, except for what the settings give as a number."""
        values = {name: getattr(settings, name, None) for name in vars(self)}
        given = {name: value for name, value in values.items() if value is not None}
        return dataclasses.replace(self, **given)


LONG_RUN = Pace()


def for_first_run(nb_steps: int) -> Pace:
    interval = _train_interval(nb_steps)
    warm_up = max(_SHORTEST_WARM_UP, round(_WARM_UP_SHARE * nb_steps))
    # Longer returns carry a reward back sooner, but they are noisier.
    return_length = min(_LONGEST_RETURN, _RETURN_TIMES_STEPS // max(1, nb_steps))
    return Pace(
        nb_steps_warmup=min(warm_up, LONG_RUN.nb_steps_warmup),
        train_interval=interval,
        target_model_update=_UPDATES_PER_TARGET * interval,
        multireward_steps=max(LONG_RUN.multireward_steps, return_length),
    )


def for_further_run(pace: Pace, nb_earlier_steps: int, nb_steps: int) -> Pace:
    """The warm-up stays as it was, and so does n, which the stored transitions were made with."""
    # Counting the earlier steps three times keeps many short runs from making far more updates
    # than one long run.
    interval = _train_interval(3 * nb_earlier_steps + nb_steps)
    period = _UPDATES_PER_TARGET * interval
    return dataclasses.replace(pace, train_interval=interval, target_model_update=period)


def without_env(pace: Pace) -> Pace:
    return dataclasses.replace(pace, train_interval=1, target_model_update=_UPDATES_PER_TARGET)


def _train_interval(nb_steps: int) -> int:
    return min(LONG_RUN.train_interval, max(1, round(nb_steps / _NB_UPDATES)))
