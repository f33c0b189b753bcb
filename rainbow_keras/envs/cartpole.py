"""The CartPole PER article's rewards."""

from typing import Any

from rl.core import Processor

_LONG_ENOUGH = 195  # steps


class CartPoleProcessor(Processor):
    """+1 a step, but -1 for a last step that comes before step 195.

    It reads the episode's length from Gymnasium's `RecordEpisodeStatistics` wrapper, and so keeps
    no count that several envs could mix up.
    """

    def process_step(
        self, observation: Any, reward: float, done: bool, info: dict[str, Any]
    ) -> tuple[Any, float, bool, dict[str, Any]]:
        fell_early = "episode" in info and info["episode"]["l"] < _LONG_ENOUGH
        return observation, -1.0 if fell_early else reward, done, info

    def get_config(self) -> dict[str, Any]:
        return {}
