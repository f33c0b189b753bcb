"""The CartPole PER article's rewards."""

from rl.core import Processor

from rainbow_keras.type_aliases import Info, Json, Observation

_LONG_ENOUGH = 195  # steps


class CartPoleProcessor(Processor):
    """+1 a step, but -1 for a last step that comes before step 195.

    It reads the episode's length from Gymnasium's `RecordEpisodeStatistics` wrapper, and so keeps
    no count that several envs could mix up.
    """

    def process_step(
        self, observation: Observation, reward: float, done: bool, info: Info
    ) -> tuple[Observation, float, bool, Info]:
        fell_early = "episode" in info and info["episode"]["l"] < _LONG_ENOUGH
        if fell_early:
            reward = -1.0
        return observation, reward, done, info

    def get_config(self) -> Json:
        return {}
