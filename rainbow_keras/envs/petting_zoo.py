"""A PettingZoo game of two players who take turns, as a Gymnasium env for self-play."""

import importlib
import math
from typing import TYPE_CHECKING

import gymnasium as gym
import numpy as np

from rainbow_keras.envs import PETTING_ZOO
from rainbow_keras.envs.spaces import TWO_PLAYERS
from rainbow_keras.type_aliases import EnvAction, Info, Observation

if TYPE_CHECKING:
    from pettingzoo import AECEnv

_ZERO_SUM = "Self-play needs a zero-sum game, in which one player loses what the other gains"
_ALONE = "To train one of its agents, write a Gymnasium env that plays the others."


def is_multi_agent(env: object) -> bool:
    return hasattr(env, "possible_agents")


def make(env_id: str, **kwargs: object) -> "TurnBasedEnv":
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
        return TurnBasedEnv(pettingzoo.make("aec", name, **kwargs))
    except PettingZooRegistryError as error:
        raise ValueError(f"Cannot make the env {PETTING_ZOO}{env_id}: {error}") from error


class TurnBasedEnv(gym.Env):
    """`info["player"]` moves next and sees the observation. The reward is the last mover's."""

    def __init__(self, game: "AECEnv") -> None:
        reason = _why_unfit(game)
        if reason:
            raise ValueError(
                f"Self-play needs two players who take turns, but in this env {reason}. {_ALONE}"
            )
        self.game = game
        first_player = game.possible_agents[0]
        self.observation_space = game.observation_space(first_player)
        self.action_space = game.action_space(first_player)
        self.metadata = {**getattr(game, "metadata", {}), TWO_PLAYERS: True}
        self.render_mode = getattr(game, "render_mode", None)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        self.game.reset(seed=seed, options=options)
        return self._observe()

    def step(self, action: EnvAction) -> tuple[Observation, float, bool, bool, Info]:
        game = self.game
        mover = game.agent_selection
        game.step(action)
        _require_zero_sum(game.rewards)
        observation, info = self._observe()
        terminated = any(game.terminations.values())
        truncated = any(game.truncations.values())
        return observation, game.rewards[mover], terminated, truncated, info

    def render(self) -> np.ndarray | str | None:
        return self.game.render()

    def close(self) -> None:
        self.game.close()

    def _observe(self) -> tuple[Observation, Info]:
        name = self.game.agent_selection
        player = self.game.possible_agents.index(name)
        return self.game.observe(name), {**self.game.infos.get(name, {}), "player": player}


def _why_unfit(game: "AECEnv") -> str:
    players = game.possible_agents
    if len(players) != 2:
        return f"there are {len(players)}"
    if not hasattr(game, "agent_iter") or getattr(game, "metadata", {}).get("is_parallelizable"):
        return "they move at the same time"
    for space in (game.observation_space, game.action_space):
        if space(players[0]) != space(players[1]):
            return f"their {space.__name__}s differ, so one network cannot play both"
    return ""


def _require_zero_sum(rewards: dict[str, float]) -> None:
    one, other = rewards.values()
    if math.isclose(one, -other, rel_tol=1e-6):
        return
    if one * other > 0:
        raise ValueError(
            f"{_ZERO_SUM}, but a move paid {rewards}. The players gain and lose together, so this "
            f"game is cooperative. {_ALONE}"
        )
    raise ValueError(
        f"{_ZERO_SUM}, but a move paid {rewards}. If it was illegal, give an action_mask. If not, "
        f"this game is cooperative or general-sum. {_ALONE}"
    )
