"""Lin's warning (1992), from the replay chapter: uneven replay teaches a wrong value.

An action is punished with -1 four times in five, so its true value is -0.8. A learner replays a
memory of such tries in four ways. This needs no TensorFlow.
"""

import numpy as np

from rainbow_keras.memory import PERProportionalMemory, ReplayMemory

REWARDS = [-1.0] * 800 + [0.0] * 200
BATCH_SIZE = 256
NB_UPDATES = 2_000
LEARNING_RATE = 0.02


def learned_value(memory: ReplayMemory, rewards: list[float]) -> float:
    """The episode ends after this action, so the target of its Q-value is just the reward."""
    for reward in rewards:
        memory.add(state=[0.0], action=0, reward=reward, next_state=[0.0], discount=0.0)
    q_value = -0.5
    for _ in range(NB_UPDATES):
        batch = memory.sample(BATCH_SIZE)
        errors = batch.rewards - q_value
        q_value += LEARNING_RATE * float(np.mean(batch.weights * errors))
        memory.update(batch, errors)
    return q_value


def experiment() -> dict[str, tuple[float, float]]:
    """For each way of replaying, the value that theory predicts and the value that is learned."""
    size = len(REWARDS)
    harmless = [reward for reward in REWARDS if reward == 0]
    uniform = ReplayMemory(size, seed=0)
    lucky = ReplayMemory(size, seed=0)
    unweighted = PERProportionalMemory(size, alpha=1, enable_is=False, seed=0)
    weighted = PERProportionalMemory(size, alpha=1, beta_initial=1, enable_is=True, seed=0)

    # With priorities, each try pulls on Q by its error squared: once by its error, and once by its
    # chance. The pulls balance where 0.8 * (1 + Q)^2 = 0.2 * Q^2, which is at Q = -2/3.
    return {
        "every try alike": (-0.8, learned_value(uniform, REWARDS)),
        "only the harmless tries, as in Lin's example": (0.0, learned_value(lucky, harmless)),
        "by priority": (-2 / 3, learned_value(unweighted, REWARDS)),
        "by priority, with importance weights": (-0.8, learned_value(weighted, REWARDS)),
    }


if __name__ == "__main__":
    print(f"{'It replays':<48}{'theory':>8}{'learned':>9}")
    for way, (predicted, learned) in experiment().items():
        print(f"{way:<48}{predicted:>8.2f}{learned:>9.2f}")
