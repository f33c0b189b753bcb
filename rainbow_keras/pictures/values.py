"""What the agent expects: each action's returns in one state, and its values along an episode."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.figures import Picture, drawing
from rainbow_keras.files import PathLike
from rainbow_keras.pictures.actions import action_colours, name_actions
from rainbow_keras.pictures.watching import play, q_values_of

_BINS = 31  # for quantiles


def returns(
    agent: RainbowAgent, state: Any, out: PathLike, *, action_names: Sequence[Any] | None = None
) -> Picture:
    """Each action's distribution of returns, for one window of processed observations."""
    names = name_actions(action_names, agent.config.nb_actions)
    if not has_distributions(agent):
        raise ValueError("Distributions need enable_c51, enable_quantiles or enable_iqn.")
    with drawing(out, 7, 1 + 0.8 * len(names)) as picture:
        atoms, (chances,) = distributions_of(agent, [state])
        panels = picture.figure.subplots(len(names), sharex=True, sharey=True, squeeze=False)[:, 0]
        colours, means = action_colours(len(names)), agent.compute_q_values(state)
        for panel, name, row, colour, mean in zip(
            panels, names, chances, colours, means, strict=True
        ):
            panel.bar(atoms, row, 0.9 * np.gradient(atoms), color=colour)
            panel.axvline(mean, color="k", linewidth=1)
            panel.set_title(f"{name}: Q = {mean:.4g}", loc="left")
        panels[-1].set_xlabel("discounted return (the line is its mean, the Q-value)")
        picture.figure.supylabel("probability", fontsize=10)
    return picture


def advantages(
    agent: RainbowAgent,
    env: Any,
    out: PathLike,
    *,
    action_names: Sequence[Any] | None = None,
    seed: int = 1000,
    nb_max_steps: int = 200,
) -> Picture:
    """Along a test episode, the Q-values' mean, and how far each action lies above or below it."""
    names = name_actions(action_names, agent.config.nb_actions)
    with drawing(out, 8, 4.5) as picture:
        q_values = q_values_of(agent, play(agent, env, seed, nb_max_steps))
        value = q_values.mean(axis=1)
        above, below = picture.figure.subplots(2, sharex=True)
        above.plot(value, "k")
        above.set(title="Value: how good the state is", ylabel="V")
        lines = [
            below.plot(column - value, color=colour, linewidth=1)[0]
            for column, colour in zip(q_values.T, action_colours(len(names)), strict=True)
        ]
        below.set(title="Advantage: how much the choice matters", xlabel="step", ylabel="A")
        picture.figure.legend(lines, names, loc="outside right lower", fontsize=8)
    return picture


def has_distributions(agent: RainbowAgent) -> bool:
    return agent.config.enable_c51 or agent.config.has_quantiles


def distributions_of(agent: RainbowAgent, windows: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Returns, and their probabilities as (windows, actions, returns)."""
    if agent.config.enable_c51:
        atoms, chances = zip(*map(agent.compute_distribution, windows), strict=True)
        return atoms[0], np.array(chances)
    quantiles = np.array(list(map(agent.compute_quantiles, windows)))
    edges = np.histogram_bin_edges(quantiles, _BINS)
    counts = np.apply_along_axis(lambda row: np.histogram(row, edges)[0], -1, quantiles)
    return (edges[:-1] + edges[1:]) / 2, counts / quantiles.shape[-1]
