"""The library's own code for each exercise, called with the exercise's arguments."""

from typing import Any

import numpy as np

from rainbow_keras.learning import targets
from rainbow_keras.learning.heads.scalar import Head
from rainbow_keras.memory import importance
from rainbow_keras.memory.sum_tree import SumTree
from rainbow_keras.networks.noisy import NoisyDense, noise
from rainbow_keras.settings import Config
from rainbow_keras.transition import Transition, joined


def dqn_target(rewards: Any, discounts: Any, next_q: Any) -> Any:
    network = _saying(next_q)
    return targets.dqn(network, network, _steps(rewards, discounts)).q_values


def double_target(rewards: Any, discounts: Any, online_q: Any, target_q: Any) -> Any:
    networks = _saying(online_q), _saying(target_q)
    return targets.double_dqn(*networks, _steps(rewards, discounts)).q_values


def n_step(rewards: Any, discounts: Any) -> tuple[float, float]:
    step = joined(list(map(_steps, rewards, discounts)), len(rewards))
    return step.reward, step.discount


def find(nodes: np.ndarray, mass: float) -> int:
    leaves = nodes[len(nodes) // 2 :]
    tree = SumTree(len(leaves))
    tree.set(np.arange(len(leaves)), leaves)
    return int(tree.find(np.array([mass / tree.total]))[0][0])


def importance_weights(chances: np.ndarray, beta: float) -> np.ndarray:
    return importance.importance_weights(chances, beta, 1)


def noisy_kernel(mean: Any, sigma: Any, normal_in: Any, normal_out: Any) -> Any:
    layer = NoisyDense(len(normal_out), use_bias=False)
    layer.build((1, len(normal_in)))
    layer.set_weights([mean, sigma])
    with noise("shared", {id(layer): np.append(normal_in, normal_out)[None]}):
        return layer(np.eye(len(normal_in), dtype=np.float32))


def _saying(q_values: np.ndarray) -> targets.Network:
    return targets.Network(lambda _: q_values, Head(Config(nb_actions=q_values.shape[1])))


def _steps(rewards: Any, discounts: Any) -> Transition:
    return Transition(None, None, None, rewards, discounts)
