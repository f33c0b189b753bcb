"""Reference lines for plots. benchmarks/references.py computes `SCORES`."""

from rainbow_keras.envs.protocols import usual_id

TEST_SEED = 1_000  # each of SCORES is a mean over the reset seeds 1000 to 1099

SCORES: dict[str, dict[str, float]] = {
    "Pendulum-v1": {"optimum": -143.9, "random policy": -1_263.8},
    "CartPole-v1": {"random policy": 26.0},
    "Acrobot-v1": {"random policy": -500.0},
}

# Published, not computed here: from the table in DeepMind's dqn_zoo.
PUBLISHED = {
    "ALE/Boxing-v5": {"human": 12.1, "random policy": 0.1},
    "ALE/Breakout-v5": {"human": 30.5, "random policy": 1.7},
    "ALE/Freeway-v5": {"human": 29.6, "random policy": 0.0},
    "ALE/MsPacman-v5": {"human": 6_951.6, "random policy": 307.3},
    "ALE/Pong-v5": {"human": 14.6, "random policy": -20.7},
    "ALE/Qbert-v5": {"human": 13_455.0, "random policy": 163.9},
    "ALE/Seaquest-v5": {"human": 42_054.7, "random policy": 68.4},
    "ALE/SpaceInvaders-v5": {"human": 1_668.7, "random policy": 148.0},
}


def lines(env: str | None, pendulum_scale: bool = False) -> dict[str, float]:
    """The known scores of an env, by name.

    `pendulum_scale` converts them to the Rainbow article's rewards, summed over 200 steps.
    """
    if not env:
        return {}
    scores = SCORES.get(env) or PUBLISHED.get(usual_id(env), {})
    if pendulum_scale:
        return {name: 200 + score / 11 for name, score in scores.items()}
    return dict(scores)
