"""Games of two players: the agent on both sides while it learns, and on one in a test."""

import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from rainbow_keras.acting.env_loop import EnvLoop, Episode, Step
from rainbow_keras.acting.validation import Mask
from rainbow_keras.actions import Action
from rainbow_keras.envs.adapters import Outcome, copied
from rainbow_keras.envs.raw_reward import RAW_REWARD

Opponent = Callable[[Any, Mask], Any]  # like `agent.act`: the env's observation to its action


class SelfPlay(EnvLoop):
    """Marks each step after which the other player moves, whose gains are the mover's losses."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if self._rules.action_repetition > 1:
            raise ValueError("action_repetition would make the other player's moves. Leave it 1.")

    def _take(self, lane: int, outcome: Outcome) -> Step | None:
        episode = self._episodes[lane]
        mover, step = episode.player, super()._take(lane, outcome)
        return step and step._replace(turn_passes=episode.player != mover)

    def _read_player(self, episode: Episode, info: dict[str, Any], terminated: bool) -> None:
        if terminated:
            return
        if not isinstance(player := info.get("player"), numbers.Real | str | np.bool_):
            raise ValueError(
                "Self-play needs info['player'], a number or a name that says who moves next; "
                f"at step {self.step + 1:,}, the env gave {player!r}."
            )
        episode.player = player
        episode.players += () if player in episode.players else (player,)
        if len(episode.players) > 2:
            raise ValueError(f"Self-play is for two players, and the env has {episode.players}.")

    def _scores(self, episode: Episode) -> dict[str, Any]:
        """Whoever wins, the agent has also lost."""
        return dict.fromkeys(("episode_reward", "episode_score"), math.nan)


class Match(SelfPlay):
    """The agent goes first in the games of even number. With no opponent, it meets random moves."""

    opponent: Opponent | None = None

    def _set_action(self, lane: int, action: Action) -> None:
        episode = self._episodes[lane]
        if episode.start_steps or _is_agents_turn(episode):
            super()._set_action(lane, action)
        elif self.opponent is None:
            super()._set_action(lane, self._settings.actions.random(self._rng, episode.mask))
        else:
            self._env_actions[lane] = move = self.opponent(copied(episode.raw), episode.mask)
            self._require_legal(move, episode.mask)

    def _take(self, lane: int, outcome: Outcome) -> Step | None:
        episode = self._episodes[lane]
        side, step = 1 if _is_agents_turn(episode) else -1, super()._take(lane, outcome)
        if step is not None:
            episode.lead += side * float(outcome.info.get(RAW_REWARD, outcome.reward))
        return step and step._replace(reward=side * step.reward)

    def _scores(self, episode: Episode) -> dict[str, Any]:
        scores = dict.fromkeys(("episode_reward", "episode_score"), episode.lead)
        return scores | {"went_first": _goes_first(episode)}

    def _require_legal(self, move: Any, mask: Mask) -> None:
        if mask is None or not self._is_numbered:
            return
        legal = [self.to_env(index) for index, is_legal in enumerate(mask) if is_legal]
        if move not in legal:
            raise ValueError(f"The opponent played {move!r}, but the legal moves are {legal}.")


def _goes_first(episode: Episode) -> bool:
    return (episode.number or 0) % 2 == 0


def _is_agents_turn(episode: Episode) -> bool:
    return (episode.player == episode.players[0]) == _goes_first(episode)


def as_opponent(opponent: Any) -> Opponent | None:
    if getattr(opponent, "enable_recurrence", False) or getattr(opponent, "window_length", 1) > 1:
        raise ValueError("An opponent may play many games at once, so it can have no memory.")
    if not (opponent is None or callable(opponent := getattr(opponent, "act", opponent))):
        raise TypeError(
            "opponent must be an agent, a function of (observation, action_mask), or None for "
            f"random moves; got {opponent!r}."
        )
    return opponent
