"""The peers' side of each comparison. This runs in their environment, without our package."""

import importlib
from typing import Any

import gymnasium as gym
import numpy as np
from worker import ATARI_CAPACITY, ATARI_WARMUP, CYCLE_BATCH, STATE, Run, errors, serve


def sb3_training(model: Any) -> Run:
    model.learn(model.learning_starts + 64)
    return lambda nb_steps: model.learn(nb_steps, reset_num_timesteps=False)


def vector(nb_envs: int, peer: str) -> Run:
    """DQN with 3-step returns, as ours has. SB3's layer of 128 stands for our two streams of 64.

    Neither peer has Double DQN or priorities.
    """
    from stable_baselines3.common.vec_env import DummyVecEnv

    module, layers = {"SB3": ("stable_baselines3", [128]), "SBX": ("sbx", [64, 64])}[peer]

    def make() -> gym.Env:
        env = gym.make("Pendulum-v1")
        return gym.wrappers.TransformAction(env, lambda a: [a - 2.0], gym.spaces.Discrete(5))

    return sb3_training(
        importlib.import_module(module).DQN(
            "MlpPolicy",
            DummyVecEnv([make] * nb_envs),
            policy_kwargs={"net_arch": layers},
            learning_rate=1e-3,
            buffer_size=10_000,
            learning_starts=200,
            batch_size=64,
            n_steps=3,
            train_freq=1,
            gradient_steps=nb_envs,
            target_update_interval=100,
            exploration_initial_eps=0.1,
            exploration_final_eps=0.1,
            seed=0,
        )
    )


def rainbow() -> Run:
    from tianshou.algorithm.modelfree.c51 import C51Policy
    from tianshou.algorithm.modelfree.rainbow import RainbowDQN
    from tianshou.algorithm.optim import AdamOptimizerFactory
    from tianshou.data import Collector, PrioritizedVectorReplayBuffer
    from tianshou.env import DummyVectorEnv
    from tianshou.utils.net.common import Net
    from tianshou.utils.net.discrete import NoisyLinear
    from tianshou.utils.torch_utils import policy_within_training_step, torch_train_mode

    stream = {"hidden_sizes": [64], "linear_layer": NoisyLinear}
    network = Net(
        state_shape=4,
        action_shape=2,
        hidden_sizes=[64],
        softmax=True,
        num_atoms=51,
        dueling_param=(stream, stream),
    )
    policy = C51Policy(network, gym.spaces.Discrete(2), v_min=-100, v_max=100)
    algorithm = RainbowDQN(
        policy=policy,
        optim=AdamOptimizerFactory(lr=1e-3),
        n_step_return_horizon=3,
        target_update_freq=200,
    )
    buffer = PrioritizedVectorReplayBuffer(100_000, 1, alpha=0.6, beta=0.4)
    collector = Collector(algorithm, DummyVectorEnv([lambda: gym.make("CartPole-v1")]), buffer)
    collector.reset()
    collector.collect(n_step=200)

    def run(nb_steps: int) -> None:
        with policy_within_training_step(policy), torch_train_mode(algorithm):
            for _ in range(nb_steps):
                collector.collect(n_step=1)
                algorithm.update(buffer, 64)

    return run


def breakout() -> Run:
    import ale_py
    from stable_baselines3 import DQN
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.vec_env import VecFrameStack

    gym.register_envs(ale_py)
    rules = {"frameskip": 1, "repeat_action_probability": 0.0}
    return sb3_training(
        DQN(
            "CnnPolicy",
            VecFrameStack(make_atari_env("ALE/Breakout-v5", seed=0, env_kwargs=rules), 4),
            buffer_size=ATARI_CAPACITY,
            learning_starts=ATARI_WARMUP,
            batch_size=32,
            train_freq=4,
            exploration_initial_eps=0.1,
            exploration_final_eps=0.1,
            seed=0,
        )
    )


def cycle(size: int) -> Run:
    from cpprb import PrioritizedReplayBuffer

    state = {"shape": STATE.shape}
    fields = {"obs": state, "next_obs": state, "act": {"dtype": np.int32}, "rew": {}, "done": {}}
    buffer = PrioritizedReplayBuffer(size, fields, alpha=0.6)
    states = np.broadcast_to(STATE, (size, *STATE.shape))
    zeros = np.zeros(size)
    buffer.add(obs=states, next_obs=states, act=zeros, rew=zeros, done=zeros)
    for row in errors(40, size // 10):
        buffer.update_priorities(buffer.sample(len(row))["indexes"], row)
    rows = errors(1_000)

    def run(count: int) -> None:
        for index in range(count):
            buffer.add(obs=STATE, next_obs=STATE, act=0, rew=0.0, done=0.0)
            buffer.update_priorities(buffer.sample(CYCLE_BATCH)["indexes"], rows[index % len(rows)])

    return run


if __name__ == "__main__":
    serve({work.__name__: work for work in (vector, rainbow, breakout, cycle)})
