"""A PettingZoo game of two players who take turns, as a Gymnasium env for self-play."""

import importlib
import math
from typing import Any

import gymnasium as gym

from rainbow_keras.envs.spaces import PETTING_ZOO, TWO_PLAYERS


def is_multi_agent(env: Any) -> bool:
    return hasattr(env, "possible_agents")


def make(env_id: str, **kwargs: Any) -> "Turns":
    """From an id without the prefix. As in Gymnasium, a module that registers it may come first."""
    try:
        import pettingzoo
        from pettingzoo.env_registry.exceptions import PettingZooRegistryError
    except ImportError as error:
        raise ImportError(f"{env_id} needs PettingZoo: pip install 'pettingzoo>=1.28'") from error
    module, _, name = env_id.rpartition(":")
    if module:
        importlib.import_module(module)
    try:
        return Turns(pettingzoo.make("aec", name, **kwargs))
    except PettingZooRegistryError as error:
        raise ValueError(f"Cannot make the env {PETTING_ZOO}{env_id}: {error}") from error


class Turns(gym.Env):
    """`info["player"]` moves next and sees the observation. The reward is the last mover's."""

    def __init__(self, game: Any) -> None:
        if reason := _unfit(game):
            raise ValueError(
                f"Self-play needs two players who take turns, but in this env {reason}. To train "
                "one of its agents, write a Gymnasium env that plays the others."
            )
        self.game, first = game, game.possible_agents[0]
        self.observation_space = game.observation_space(first)
        self.action_space = game.action_space(first)
        self.metadata = {**getattr(game, "metadata", {}), TWO_PLAYERS: True}
        self.render_mode = getattr(game, "render_mode", None)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.game.reset(seed=seed, options=options)
        return self._view()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        game = self.game
        mover = game.agent_selection
        game.step(action)
        reward = game.rewards[mover]
        if not math.isclose(reward, reward - sum(game.rewards.values()), rel_tol=1e-6):
            raise ValueError(
                "Self-play needs a zero-sum game, in which one player loses what the other gains, "
                f"but a move paid {game.rewards}. If it was illegal, give an action_mask."
            )
        observation, info = self._view()
        ends = any(game.terminations.values()), any(game.truncations.values())
        return observation, reward, *ends, info

    def render(self) -> Any:
        return self.game.render()

    def close(self) -> None:
        self.game.close()

    def _view(self) -> tuple[Any, dict[str, Any]]:
        name = self.game.agent_selection
        player = self.game.possible_agents.index(name)
        return self.game.observe(name), {**self.game.infos.get(name, {}), "player": player}


def _unfit(game: Any) -> str:
    players = game.possible_agents
    if len(players) != 2:
        return f"there are {len(players)}"
    if not hasattr(game, "agent_iter") or getattr(game, "metadata", {}).get("is_parallelizable"):
        return "they move at the same time"
    for space in (game.observation_space, game.action_space):
        if space(players[0]) != space(players[1]):
            return f"their {space.__name__}s differ, so one network cannot play both"
    return ""
