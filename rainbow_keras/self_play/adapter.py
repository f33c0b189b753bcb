"""Self-play as an env adapter: where the turn passes, the step's discount is -1.

The next state's value is for whoever moves in it. If that is the other player, it counts against
the one who has just moved. The rest of the agent needs to know nothing of players.
"""

import enum
import math
import numbers
from collections.abc import Sequence

import numpy as np

from rainbow_keras.acting.env_loop import Task
from rainbow_keras.envs.adapters import EnvAdapter, adapt_env
from rainbow_keras.episodes import Step
from rainbow_keras.settings.groups import TaskSettings
from rainbow_keras.type_aliases import EnvAction, Logs

Player = object  # a number or a name


class PlayerTracker(EnvAdapter):
    """Wraps another adapter, and passes each reset and step through a method for subclasses."""

    def __init__(self, envs: EnvAdapter) -> None:
        self._envs = envs
        self.nb_envs = envs.nb_envs
        self.can_cut_episodes = envs.can_cut_episodes
        self._movers: dict[int, Player] = {}  # who moves next in each env

    def on_reset(self, env_index: int, first: Step) -> None:
        raise NotImplementedError

    def on_step(self, env_index: int, step: Step) -> Step:
        raise NotImplementedError

    def reset(self, env_index: int, seed: int) -> Step | None:
        first = self._envs.reset(env_index, seed)
        if first is not None:
            self.on_reset(env_index, first)
        return first

    def step_async(self, actions: list[EnvAction]) -> list[EnvAction]:
        return self._envs.step_async(actions)

    def step_wait(self) -> list[Step | None]:
        steps = enumerate(self._envs.step_wait())
        return [None if step is None else self.on_step(index, step) for index, step in steps]

    def abandon_episodes(self) -> None:
        self._envs.abandon_episodes()


class SinglePlayer(PlayerTracker):
    """Refuses a game of two. One agent that played both sides would learn to let one side win."""

    def on_reset(self, env_index: int, first: Step) -> None:
        self._movers[env_index] = player_of(first)

    def on_step(self, env_index: int, step: Step) -> Step:
        player = player_of(step)
        if player is None:
            return step
        if self._movers[env_index] not in (None, player):
            raise ValueError(
                "info['player'] changed, as in a game of two. Pass enable_self_play=True, or "
                "False if it means something else or the players are on one side."
            )
        self._movers[env_index] = player
        return step


class SelfPlay(PlayerTracker):
    """Lets the agent make the moves of both players."""

    def __init__(self, envs: EnvAdapter, task: Task) -> None:
        if task.options.action_repetition > 1:
            raise ValueError("action_repetition would make the other player's moves. Leave it 1.")
        super().__init__(envs)
        self._players: list[Player] = []  # of all the envs and episodes

    def on_reset(self, env_index: int, first: Step) -> None:
        self._note_mover(env_index, first)

    def on_step(self, env_index: int, step: Step) -> Step:
        if step.terminated:  # nobody moves next, and an env need not name anyone
            return step
        mover = self._movers[env_index]
        self._note_mover(env_index, step)
        return step if self._movers[env_index] == mover else step._replace(discount=-1.0)

    def episode_logs(self, env_index: int) -> Logs:
        """There is no score: whoever wins, the agent has also lost."""
        return {"episode_reward": math.nan, "episode_score": math.nan}

    def _note_mover(self, env_index: int, step: Step) -> None:
        player = player_of(step)
        if player is None:
            raise ValueError(
                "Self-play needs info['player'], a number or a name that says who moves next; "
                f"the env's info is {step.info!r:.200}."
            )
        self._movers[env_index] = player
        if player not in self._players:
            self._players.append(player)
            _require_two(self._players)


def adapt_for_training(task: Task) -> EnvAdapter:
    envs = adapt_env(task.env)
    if task.settings.enable_self_play is None:
        return SinglePlayer(envs)
    return SelfPlay(envs, task) if task.settings.enable_self_play else envs


def logged_discounts(
    players: Sequence[Player] | None, nb_steps: int, settings: TaskSettings
) -> list[float]:
    """The discount of each step of a logged episode, given who moves at each observation."""
    is_on = settings.enable_self_play
    if players is None and not is_on:
        return [1.0] * nb_steps
    if players is None or not is_on or len(players) != nb_steps + 1:
        raise ValueError("players is for self-play, which needs the mover of each observation.")
    movers = [np.asarray(player).item() for player in players]
    _require_two(list(dict.fromkeys(movers[:-1])))
    return [1.0 if movers[step] == movers[step + 1] else -1.0 for step in range(nb_steps)]


def player_of(step: Step) -> Player:
    """The number or name in `info["player"]`, or None if there is none."""
    player = step.info.get("player") if isinstance(step.info, dict) else None
    if player is None:
        return None
    if isinstance(player, np.ndarray | np.generic) and player.size == 1:
        player = player.item()
    return player if isinstance(player, numbers.Real | str | enum.Enum) else None


def _require_two(players: list[Player]) -> None:
    if len(players) > 2:
        raise ValueError(f"Self-play is for two players, and the env has {tuple(players)}.")
