"""Fitted Q evaluation (Le et al., 2019): a network learns the Q-values of a fixed policy.

Rewards are not discounted, so that a value is a plain total. Instead, the network is told how many
steps are left.
"""

from typing import NamedTuple

import numba
import numpy as np

from rainbow_keras.offline.evaluation.small_network import SmallNetwork, squared_error
from rainbow_keras.offline.evaluation.steps import Steps

_LAMBDA = 0.9
_MOST_REACH = 3  # of a value, as a multiple of the largest return in the logs
_LOOKAHEAD = 100  # steps, in a task that never ends


class Values(NamedTuple):
    """For each row, in the units of the rewards."""

    advantages: np.ndarray  # of the policy's action over the logged one
    errors: np.ndarray  # the logged action's TD error


def evaluate(
    steps: Steps, choices: np.ndarray, nb_iterations: int, rng: np.random.Generator
) -> Values:
    """Fits one network to a bootstrap sample of the episodes. `choices` are the policy's."""
    is_continuing = not steps.is_terminal.any()
    horizon = _LOOKAHEAD if is_continuing else int(steps.times.max())
    rewards = steps.rewards
    if is_continuing:  # this keeps the values small, and changes no advantage
        rewards = rewards - rewards[steps.is_step].mean()
    returns = _logged_returns(steps, rewards, horizon)
    unit = float(np.sqrt(np.mean(returns**2))) or 1.0
    rewards = rewards / unit
    least_reward = rewards[steps.is_step].min()
    most_reward = rewards[steps.is_step].max()
    reach = _MOST_REACH * np.abs(returns).max() / unit

    counts = rng.multinomial(steps.nb_episodes, np.full(steps.nb_episodes, 1 / steps.nb_episodes))
    rows = np.repeat(np.arange(len(rewards)), counts[steps.episodes] * steps.is_step)
    nb_actions = 1 + int(max(steps.actions.max(), choices.max()))
    network = SmallNetwork(steps.features.shape[1] + 2, nb_actions, squared_error, rng)
    follows_policy = steps.is_step & (steps.actions == choices)

    def inputs_with(steps_left: np.ndarray) -> np.ndarray:
        clock = [2 * steps_left / horizon - 1, 2 * np.log1p(steps_left) / np.log1p(horizon) - 1]
        return np.column_stack([steps.features, *clock]).astype(np.float32)

    def predict(inputs: np.ndarray, steps_left: np.ndarray) -> np.ndarray:
        """Where the policy leaves the logs, the values could otherwise grow without end."""
        lowest = np.maximum(np.minimum(least_reward, least_reward * steps_left), -reach)
        highest = np.minimum(np.maximum(most_reward, most_reward * steps_left), reach)
        return np.clip(network.predict(inputs), lowest[:, None], highest[:, None])

    def state_values(q_values: np.ndarray) -> np.ndarray:
        return np.where(steps.is_terminal, 0.0, _pick(q_values, choices))

    for iteration in range(nb_iterations):
        # What an action leads to does not depend on the clock, so a step can stand for any time.
        offsets = rng.integers(horizon, size=steps.nb_episodes)[steps.episodes]
        steps_left = 1 + (offsets - steps.times) % horizon
        inputs = inputs_with(steps_left)
        values = state_values(predict(inputs, steps_left))
        targets = _lambda_returns(rewards, values, follows_policy, steps_left > 1)
        batches = network.draw(rows)
        progress = iteration / nb_iterations
        network.fit(inputs[batches], steps.actions[batches], targets[batches], progress)

    steps_left = np.full(len(rewards), horizon) if is_continuing else _steps_left(steps, horizon)
    q_values = predict(inputs_with(steps_left), steps_left)
    next_steps_left = np.maximum(np.roll(steps_left, 1) - 1, 0)
    later = state_values(predict(inputs_with(next_steps_left), next_steps_left))
    later *= next_steps_left > 0
    of_logged_action = _pick(q_values, steps.actions)
    advantages = _pick(q_values, choices) - of_logged_action
    errors = rewards + np.roll(later, -1) - of_logged_action
    return Values(unit * advantages, unit * errors)


def _steps_left(steps: Steps, horizon: int) -> np.ndarray:
    """An episode that was cut is judged up to there. One that terminated might have gone on."""
    is_last = ~steps.is_step
    ends = np.where(steps.is_terminal[is_last], horizon, steps.times[is_last])
    return ends[steps.episodes] - steps.times


def _logged_returns(steps: Steps, rewards: np.ndarray, horizon: int) -> np.ndarray:
    goes_on = steps.is_step & ((steps.times + 1) % horizon > 0)
    rewards = rewards * steps.is_step
    returns = _lambda_returns(rewards, np.zeros(len(rewards)), steps.is_step, goes_on, 1.0)
    return returns[steps.is_step]


def _pick(per_action: np.ndarray, actions: np.ndarray) -> np.ndarray:
    return per_action[np.arange(len(actions)), actions].astype(float)


@numba.njit(cache=True)
def _lambda_returns(
    rewards: np.ndarray,
    values: np.ndarray,
    follows_policy: np.ndarray,
    has_time_left: np.ndarray,
    weight: float = _LAMBDA,
) -> np.ndarray:
    """As in Watkins's Q(lambda), a return runs on only while the logs do as the policy would."""
    returns = rewards.copy()
    for row in range(len(rewards) - 2, -1, -1):
        later = values[row + 1]
        if follows_policy[row + 1]:
            later += weight * (returns[row + 1] - later)
        if has_time_left[row]:
            returns[row] += later
    return returns
