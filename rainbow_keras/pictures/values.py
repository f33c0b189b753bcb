"""What the agent expects: each action's returns in one state, and its values along an episode."""

from collections.abc import Sequence

import numpy as np

from rainbow_keras.actions.masks import GivenMask
from rainbow_keras.agent import RainbowAgent
from rainbow_keras.envs.spaces import Env
from rainbow_keras.figures import Picture, drawing
from rainbow_keras.files import PathLike
from rainbow_keras.pictures.actions import action_colours, name_actions
from rainbow_keras.pictures.watching import Window, legal_q_values, play

_NB_BINS = 31  # of the histogram that shows quantiles as a distribution


def returns(
    agent: RainbowAgent,
    state: Window,
    out: PathLike,
    *,
    action_names: Sequence[object] | None = None,
    action_mask: GivenMask = None,
) -> Picture:
    """Draws each action's distribution of returns in one state.

    Args:
        agent: an agent with C51, quantiles or IQN.
        state: a window of processed observations, oldest first.
        out: the file to write, a .png or an .svg.
        action_names: a name for each action.
        action_mask: the state's legal actions, as for `agent.act`. A mask within a `Dict`
            observation is found without it.

    Example:
        observation, info = env.reset(seed=0)
        pictures.returns(agent, [observation], "returns.png")
    """
    names = name_actions(action_names, agent.config.nb_actions)
    if not has_distributions(agent):
        raise ValueError("Distributions need enable_c51, enable_quantiles or enable_iqn.")
    legal = agent.config.actions.read_mask(action_mask, state[-1])
    with drawing(out, 7, 1 + 0.8 * len(names)) as picture:
        atoms, probabilities = distributions_of(agent, [state])
        q_values = agent.compute_q_values(state)
        colours = action_colours(len(names))
        bar_widths = 0.9 * np.gradient(atoms)
        panels = picture.figure.subplots(len(names), sharex=True, sharey=True, squeeze=False)[:, 0]
        for action, panel in enumerate(panels):
            if legal is not None and not legal[action]:
                panel.set_title(f"{names[action]}: illegal", loc="left", color="0.5")
                continue
            panel.bar(atoms, probabilities[0, action], bar_widths, color=colours[action])
            panel.axvline(q_values[action], color="k", linewidth=1)
            panel.set_title(f"{names[action]}: Q = {q_values[action]:.4g}", loc="left")
        panels[-1].set_xlabel("discounted return (the line is its mean, the Q-value)")
        picture.figure.supylabel("probability", fontsize=10)
    return picture


def advantages(
    agent: RainbowAgent,
    env: Env,
    out: PathLike,
    *,
    action_names: Sequence[object] | None = None,
    seed: int = 1000,
    nb_max_steps: int = 200,
) -> Picture:
    """Draws the mean Q-value along a test episode, and each action's distance from that mean.

    An action that is illegal at a step is left out there, of the mean too.

    Args:
        agent: the agent that plays.
        env: the env that it plays.
        out: the file to write, a .png or an .svg.
        action_names: a name for each action.
        seed: the seed of the episode's reset.
        nb_max_steps: the most steps to show.

    Example:
        pictures.advantages(agent, env, "advantages.png", action_names=["left", "right"])
    """
    names = name_actions(action_names, agent.config.nb_actions)
    with drawing(out, 8, 4.5) as picture:
        episode = play(agent, env, seed, nb_max_steps)
        q_values = legal_q_values(agent, episode.windows, episode.legal)
        values = np.nanmean(q_values, axis=1)
        # An action that is legal for a single step has no line to show, so it needs a dot.
        marker = "" if episode.legal.all() else "."
        above, below = picture.figure.subplots(2, sharex=True)
        above.plot(values, "k")
        above.set(title="Value: how good the state is", ylabel="V")
        for action, colour in enumerate(action_colours(len(names))):
            below.plot(q_values[:, action] - values, color=colour, linewidth=1, marker=marker)
        below.set(title="Advantage: how much the choice matters", xlabel="step", ylabel="A")
        picture.figure.legend(below.lines, names, loc="outside right lower", fontsize=8)
    return picture


def has_distributions(agent: RainbowAgent) -> bool:
    return agent.config.enable_c51 or agent.config.has_quantiles


def distributions_of(
    agent: RainbowAgent, windows: Sequence[Window]
) -> tuple[np.ndarray, np.ndarray]:
    """The atoms, and their probabilities as (windows, actions, atoms).

    Quantiles are counted into a histogram, and the centres of its bins serve as the atoms.
    """
    if agent.config.enable_c51:
        distributions = [agent.compute_distribution(window) for window in windows]
        atoms, _ = distributions[0]
        return atoms, np.array([probabilities for _, probabilities in distributions])
    quantiles = np.array([agent.compute_quantiles(window) for window in windows])
    edges = np.histogram_bin_edges(quantiles, _NB_BINS)
    counts = np.apply_along_axis(lambda row: np.histogram(row, edges)[0], -1, quantiles)
    centres = (edges[:-1] + edges[1:]) / 2
    return centres, counts / quantiles.shape[-1]
