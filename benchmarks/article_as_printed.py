"""A re-run of the Rainbow article's Pendulum agent as printed, mistakes included. Do not copy it.

It is written afresh from the article's text, in NumPy, and shares no code with our agent. Four
mistakes act under the article's settings, and each is marked MISTAKE. The article does not print
its loss; we take it to be the squared error.
"""

import argparse
import json
from collections import deque
from pathlib import Path

import gymnasium as gym
import numpy as np

GAMMA = 0.99
NB_REWARDS = 3  # the n of the n-step returns
ALPHA = 0.6
BATCH = 64
CAPACITY = 10_000
WARMUP = 200
TARGET_PERIOD = 100
UNITS = 64
NB_ACTIONS = 5
SHAPES = [(3, 2 * UNITS), (2 * UNITS,), (UNITS, 1), (1,), (UNITS, NB_ACTIONS), (NB_ACTIONS,)]


class Network:
    """Dueling streams of 64 units. Their hidden layers lie side by side in one matrix."""

    def __init__(self, rng: np.random.Generator) -> None:
        sizes = [int(np.prod(shape)) for shape in SHAPES]
        self.flat = np.zeros(sum(sizes), np.float32)
        pieces = np.split(self.flat, np.cumsum(sizes)[:-1])
        self.parts = [piece.reshape(shape) for piece, shape in zip(pieces, SHAPES, strict=True)]
        # Glorot's initialiser. Each layer has UNITS on one side, and this many on the other.
        other_sides = (3, 1, NB_ACTIONS)
        for kernel, other_side in zip(self.parts[::2], other_sides, strict=True):
            kernel[...] = rng.uniform(-1, 1, kernel.shape) * np.sqrt(6 / (UNITS + other_side))

    def __call__(self, states: np.ndarray) -> np.ndarray:
        kernel, bias, value_kernel, value_bias, action_kernel, action_bias = self.parts
        self._states = states
        self._hidden = np.maximum(states @ kernel + bias, 0)
        advantages = self._hidden[:, UNITS:] @ action_kernel + action_bias
        value = self._hidden[:, :UNITS] @ value_kernel + value_bias
        return value + advantages - advantages.sum(axis=1, keepdims=True) / NB_ACTIONS

    def gradient(self, of_outputs: np.ndarray) -> np.ndarray:
        """Backpropagates through the last call. `of_x` is the loss's gradient with respect to x."""
        of_value = of_outputs.sum(axis=1, keepdims=True)
        of_advantages = of_outputs - of_value / NB_ACTIONS
        of_hidden = np.hstack([of_value @ self.parts[2].T, of_advantages @ self.parts[4].T])
        of_hidden *= self._hidden > 0
        inputs = self._states, self._hidden[:, :UNITS], self._hidden[:, UNITS:]
        pieces = []  # in the order of `flat`
        for x, of_layer in zip(inputs, (of_hidden, of_value, of_advantages), strict=True):
            of_kernel = x.T @ of_layer
            of_bias = of_layer.sum(axis=0)
            pieces += [of_kernel.ravel(), of_bias]
        return np.concatenate(pieces)


class Agent:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.online = Network(self.rng)
        self.target = Network(self.rng)
        self.target.flat[:] = self.online.flat
        self.moments = np.zeros((2, len(self.online.flat)), np.float32)
        self.rows = np.zeros((CAPACITY, 8), np.float32)  # state, action, reward, next state
        self.priorities = np.zeros(CAPACITY)
        self.highest = 1.0
        self.step = 0
        self.nb_stored = 0
        self.nb_updates = 0

    def begin_episode(self) -> None:
        # MISTAKE: the queues start full of zeros, so each episode stores three junk transitions.
        self.states = deque([np.zeros(3, np.float32)] * (1 + NB_REWARDS), 1 + NB_REWARDS)
        self.rewards = deque([0.0] * NB_REWARDS, NB_REWARDS)
        self.action = 0

    def see(self, observation: np.ndarray) -> None:
        self.states.append(observation)
        reward = sum(GAMMA**k * reward for k, reward in enumerate(self.rewards))
        slot = self.nb_stored % CAPACITY
        # MISTAKE: the oldest state is stored with the newest action.
        self.rows[slot] = [*self.states[0], self.action, reward, *observation]
        self.priorities[slot] = self.highest
        self.nb_stored += 1
        if self.step > WARMUP:
            self.learn()

    def choose(self) -> None:
        explores = self.rng.random() < max(0.1, 1 - 0.9 * self.step / 5_000)
        self.action = int(self.rng.integers(NB_ACTIONS)) if explores else self.best(self.states[-1])

    def best(self, observation: np.ndarray) -> int:
        return int(self.online(observation[None]).argmax())

    def learn(self) -> None:
        totals = np.cumsum(self.priorities)  # the same draws as from its sum tree
        each = np.arange(BATCH)
        slots = totals.searchsorted((each + self.rng.random(BATCH)) / BATCH * totals[-1])
        batch = self.rows[slots]
        states = batch[:, :3]
        actions = batch[:, 3].astype(int)
        rewards = batch[:, 4]
        next_states = batch[:, 5:]
        best_actions = self.online(next_states).argmax(axis=1)
        next_q = self.target(next_states)[each, best_actions]
        errors = self.online(states)[each, actions] - rewards - GAMMA**NB_REWARDS * next_q
        self.priorities[slots] = (np.abs(errors) + 1e-4) ** ALPHA
        self.highest = max(self.highest, self.priorities[slots].max())

        # MISTAKE: the loss is a mean over every action's output, the untaken ones aiming at their
        # own values.
        of_outputs = np.zeros((BATCH, NB_ACTIONS), np.float32)
        of_outputs[each, actions] = 2 * errors / of_outputs.size
        self.adam(self.online.gradient(of_outputs))

    def adam(self, gradient: np.ndarray) -> None:
        self.nb_updates += 1
        mean, square = self.moments
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient**2 - square)
        mean[np.abs(mean) < 1e-30] = 0  # denormal numbers are slow
        rate = 1e-3 * (1 - 0.999**self.nb_updates) ** 0.5 / (1 - 0.9**self.nb_updates)
        self.online.flat -= rate * mean / (np.sqrt(square) + 1e-7)


def train(agent: Agent, nb_episodes: int) -> list[float]:
    """Each episode's reward, on the article's scale."""
    env = gym.make("Pendulum-v1")
    totals = []
    for _ in range(nb_episodes):
        agent.begin_episode()
        agent.see(env.reset(seed=int(agent.rng.integers(2**31)))[0])
        totals.append(0.0)
        over = False
        while not over:
            agent.choose()
            observation, raw, _, over, _ = env.step([agent.action - 2.0])
            agent.rewards.append(1 + float(raw) / 11)
            totals[-1] += agent.rewards[-1]
            if agent.step % TARGET_PERIOD == 0:
                agent.target.flat[:] = agent.online.flat
            agent.step += 1
            agent.see(observation)
        # MISTAKE: the queues are dropped here, so the episode's last states are never stored.
    return totals


def test(agent: Agent, nb_episodes: int = 100) -> float:
    """The mean raw score of the greedy policy, from reset seed 1000 on."""
    env = gym.make("Pendulum-v1")
    total = 0.0
    for episode in range(nb_episodes):
        observation, _ = env.reset(seed=1_000 + episode)
        over = False
        while not over:
            observation, raw, _, over, _ = env.step([agent.best(observation) - 2.0])
            total += float(raw)
    return total / nb_episodes


def main() -> None:
    from rainbow_keras import experiments

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--ours", type=Path, help="our runs; by default the committed ones")
    parser.add_argument("--out", type=Path, default=Path("runs/article_as_printed"))
    options = parser.parse_args()
    ours = options.ours or experiments.example_path("results/pendulum_vector")

    curves = options.out / "curves"
    scores = {}
    rows = []
    curves.mkdir(parents=True, exist_ok=True)
    for seed in range(options.seeds):
        agent = Agent(seed)
        rows += [(seed, *point) for point in enumerate(train(agent, options.steps // 200))]
        header = "seed,episode,reward"
        np.savetxt(curves / "episodes.csv", rows, "%d,%d,%.3f", header=header, comments="")
        scores[seed] = round(test(agent), 1)
        print(f"Seed {seed}: test score {scores[seed]}, the env's own", flush=True)
    (options.out / "test_scores.json").write_text(json.dumps(scores) + "\n")
    table = experiments.plot(
        ours,
        options.out / "comparison.png",
        y="reward",
        compare={"the article as printed (our re-run, not its figure)": curves / "episodes.csv"},
        title="The Rainbow article's agent: corrected, and as printed",
        note=f"The re-run's test scores, from seed 0: {' '.join(map(str, scores.values()))}",
    )
    print(table)


if __name__ == "__main__":
    main()
