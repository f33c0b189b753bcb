"""Our side of each comparison."""

from worker import ATARI_CAPACITY, ATARI_WARMUP, CYCLE_BATCH, STATE, Run, errors, serve

import rainbow_keras as rk
from rainbow_keras.envs.spaces import Env
from rainbow_keras.experiments import PRESETS


def training(agent: rk.RainbowAgent, env: Env, warmup: int) -> Run:
    agent.compile()
    agent.fit(env, warmup + 64, verbose=0)
    return lambda nb_steps: agent.fit(env, nb_steps, verbose=0)


def vector(nb_envs: int, peer: str) -> Run:
    settings = PRESETS["pendulum-vector"].settings
    if peer == "SBX":  # whose network always has two equal layers
        settings = settings | {"enable_dueling_network": False, "hidden_layers": [64]}
    agent = rk.RainbowAgent(**settings, processor=rk.PendulumProcessorForDQN(), seed=0)
    return training(agent, rk.make_env("Pendulum-v1", nb_envs), agent.nb_steps_warmup)


def rainbow() -> Run:
    agent = rk.RainbowAgent(
        input_shape=(4,),
        nb_actions=2,
        hidden_layers=[64],
        dense_units=64,
        enable_double_dqn=True,
        enable_dueling_network=True,
        enable_noisynet=True,
        enable_c51=True,
        v_min=-100,
        v_max=100,
        multireward_steps=3,
        memory_type="per_proportional",
        per_enable_is=True,
        batch_size=64,
        nb_steps_warmup=200,
        target_model_update=200,
        seed=0,
    )
    return training(agent, rk.make_env("CartPole-v1"), 200)


def breakout() -> Run:
    agent = rk.RainbowAgent(
        input_shape=(84, 84),
        nb_actions=4,
        window_length=4,
        enable_image_layer=True,
        image_encoder="nature",
        dense_units=512,
        clip_rewards=True,
        terminal_on_life_loss=True,
        train_interval=4,
        nb_steps_warmup=ATARI_WARMUP,
        memory_max_size=ATARI_CAPACITY,
        target_model_update=10_000,
        initial_epsilon=0.1,
        learning_rate=1e-4,
        max_grad_norm=10.0,
        seed=0,
    )
    return training(agent, rk.AtariEnvs("BreakoutDeterministic-v4"), ATARI_WARMUP)


def cycle(kind: str, size: int) -> Run:
    memory = getattr(rk, kind)(size)
    for _ in range(size):
        memory.add(STATE, 0, 0.0, STATE, 0.99)
    for row in errors(40, size // 10):  # so that the priorities differ, as they do in training
        memory.update(memory.sample(len(row)), row)
    rows = errors(1_000)

    def run(count: int) -> None:
        for index in range(count):
            memory.add(STATE, 0, 0.0, STATE, 0.99)
            memory.update(memory.sample(CYCLE_BATCH), rows[index % len(rows)])

    return run


if __name__ == "__main__":
    serve({work.__name__: work for work in (vector, rainbow, breakout, cycle)})
