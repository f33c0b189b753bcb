"""The library's own code for each exercise, called with the exercise's arguments."""

from typing import Any

import numpy as np

from rainbow_keras.learning import targets
from rainbow_keras.learning.heads.scalar import Head
from rainbow_keras.memory import PERGreedyMemory, ReplayMemory, importance
from rainbow_keras.memory.rank import PERRankBaseMemory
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


def greedy_slots(priorities: np.ndarray, count: int) -> np.ndarray:
    return _filled(PERGreedyMemory(len(priorities)), priorities).sample(count).slots


def rank_chances(priorities: np.ndarray, alpha: float) -> np.ndarray:
    memory = _filled(PERRankBaseMemory(len(priorities), alpha), priorities)
    # The draws are spread evenly over the chances, so this many meet every slot.
    slots, chances = memory.sampler.sample(memory.priorities, 1_000, memory.rng)
    by_slot = np.zeros(len(priorities))
    by_slot[slots] = chances
    return by_slot


def importance_weights(chances: np.ndarray, beta: float) -> np.ndarray:
    return importance.importance_weights(chances, beta, 1)


def noisy_kernel(mean: Any, sigma: Any, normal_in: Any, normal_out: Any) -> Any:
    layer = NoisyDense(len(normal_out), use_bias=False)
    layer.build((1, len(normal_in)))
    layer.set_weights([mean, sigma])
    with noise("shared", {id(layer): np.append(normal_in, normal_out)[None]}):
        return layer(np.eye(len(normal_in), dtype=np.float32))


def _filled(memory: ReplayMemory, priorities: np.ndarray) -> ReplayMemory:
    slots = np.array([memory.add([0.0], 0, 0.0, [0.0], 0.0) for _ in priorities])
    memory.update(memory.batch_at(slots), priorities)
    return memory


def _saying(q_values: np.ndarray) -> targets.Network:
    return targets.Network(lambda _: q_values, Head(Config(nb_actions=q_values.shape[1])))


def _steps(rewards: Any, discounts: Any) -> Transition:
    return Transition(None, None, None, rewards, discounts)
