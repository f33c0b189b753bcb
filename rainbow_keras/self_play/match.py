"""Testing a self-play agent: it takes one side, and an opponent takes the other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from rainbow_keras.acting.env_loop import Task
from rainbow_keras.acting.validation import read_reward
from rainbow_keras.checks import Whole
from rainbow_keras.envs.adapters import EnvAdapter, adapt_env, copied
from rainbow_keras.envs.raw_reward import RAW_REWARD
from rainbow_keras.episodes import Step
from rainbow_keras.seeding import generator
from rainbow_keras.self_play.adapter import Player, SelfPlay, adapt_for_training
from rainbow_keras.strength import in_words, tally
from rainbow_keras.type_aliases import ActionMask, EnvAction, Logs, Observation

Opponent = Callable[[Observation, ActionMask | None], EnvAction]  # like `agent.act`

_USUAL_OPENING_MOVES = 2


@dataclass
class _Game:
    number: int | None  # None if the test does not count it
    opening_rng: np.random.Generator
    moves: list[str] = field(default_factory=list)

    @property
    def agent_goes_first(self) -> bool:
        return (self.number or 0) % 2 == 0


class Match(SelfPlay):
    """Replaces the agent's action wherever it is not the agent's turn.

    The agent goes first in the games of even number. Rewards are from its side.

    Args:
        task: the game.
        opponent: None plays random moves.
        nb_opening_moves: random moves that open each game. Two players who never play at random
            would otherwise repeat one game. Each opening is played twice, once from each side.
        seed: of the openings.
        rng: draws the moves of a random opponent.
    """

    def __init__(
        self,
        task: Task,
        opponent: Opponent | None,
        nb_opening_moves: int,
        seed: int,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(adapt_env(task.env), task)
        self._task = task
        self._opponent = opponent
        self._nb_opening_moves = nb_opening_moves
        self._seed = seed
        self._rng = rng
        self._latest: dict[int, Step] = {}  # by the index of the env
        self._first_players: dict[int, Player] = {}
        self._games: dict[int, _Game] = {}  # those that are past their start steps
        self._distinct_games: set[int] = set()

    def on_reset(self, env_index: int, first: Step) -> None:
        super().on_reset(env_index, first)
        self._latest[env_index] = first
        self._first_players[env_index] = self._movers[env_index]
        self._games.pop(env_index, None)

    def begin_episode(self, env_index: int, number: int | None) -> None:
        pair = (number or 0) // 2
        self._games[env_index] = _Game(number, generator(self._seed + pair, "opening"))

    def step_async(self, actions: list[EnvAction]) -> list[EnvAction]:
        actions = list(actions)
        for env_index in sorted(self._games):
            game = self._games[env_index]
            if len(game.moves) < self._nb_opening_moves:
                actions[env_index] = self._random_move(env_index, game.opening_rng)
            elif not self._is_agents_turn(env_index):
                actions[env_index] = self._opponents_move(env_index)
            game.moves.append(repr(actions[env_index]))
        return super().step_async(actions)

    def on_step(self, env_index: int, step: Step) -> Step:
        self._latest[env_index] = step
        is_opponents = env_index in self._games and not self._is_agents_turn(env_index)
        step = super().on_step(env_index, step)
        if not is_opponents:
            return step
        reward = read_reward(step.reward, len(self._games[env_index].moves) - 1, "the env")
        info = dict(step.info)
        if RAW_REWARD in info:
            info[RAW_REWARD] = -info[RAW_REWARD]
        return step._replace(reward=-reward, info=info)

    def episode_logs(self, env_index: int) -> Logs:
        game = self._games.pop(env_index)
        if game.number is not None:
            self._distinct_games.add(hash((game.agent_goes_first, *game.moves)))
        was_cut = not self._latest[env_index].terminated
        return {"went_first": game.agent_goes_first, "was_cut": was_cut}

    def abandon_episodes(self) -> None:
        super().abandon_episodes()
        self._games.clear()

    def summarize(self, history: Mapping[str, list], verbose: int) -> Logs:
        strength = tally(history)
        nb_distinct = len(self._distinct_games)
        if verbose:
            print(f"{in_words(strength)} Distinct games: {nb_distinct}.")
        return {"strength": strength, "nb_distinct_games": nb_distinct}

    def _is_agents_turn(self, env_index: int) -> bool:
        first_player_moves = self._movers[env_index] == self._first_players[env_index]
        return first_player_moves == self._games[env_index].agent_goes_first

    def _mask(self, env_index: int) -> ActionMask | None:
        latest = self._latest[env_index]
        return self._task.actions.read_mask(latest.info.get("action_mask"), latest.observation)

    def _random_move(self, env_index: int, rng: np.random.Generator) -> EnvAction:
        action = self._task.actions.sample(rng, self._mask(env_index))
        return self._task.processor.process_action(self._task.actions.to_env(action))

    def _opponents_move(self, env_index: int) -> EnvAction:
        if self._opponent is None:
            return self._random_move(env_index, self._rng)
        actions = self._task.actions
        mask = self._mask(env_index)
        shown_mask = mask
        if mask is not None and actions.combinations:
            # The opponent need not know how this agent numbers the combinations.
            shown_mask = self._latest[env_index].info.get("action_mask")
        move = self._opponent(copied(self._latest[env_index].observation), shown_mask)
        if mask is None or actions.processor_converts:
            return move
        if not actions.allows(mask, actions.from_env("The opponent's move", move)):
            raise ValueError(f"The opponent played {move!r}, which its action_mask rules out.")
        return move


def adapt_for_test(
    task: Task, opponent: object, nb_opening_moves: int | None, seed: int, rng: np.random.Generator
) -> EnvAdapter:
    """A `Match` for a self-play agent, and for any other, the adapter that it trains with."""
    if not task.settings.enable_self_play:
        if opponent is not None or nb_opening_moves:
            raise ValueError("Only an agent with enable_self_play=True can meet an opponent.")
        return adapt_for_training(task)
    if nb_opening_moves is None:
        games_vary = opponent is None or task.options.nb_max_start_steps > 0
        nb_opening_moves = 0 if games_vary else _USUAL_OPENING_MOVES
    nb_opening_moves = Whole(0)("nb_opening_moves", nb_opening_moves)
    return Match(task, _as_function(opponent), nb_opening_moves, seed, rng)


def _as_function(opponent: object) -> Opponent | None:
    if getattr(opponent, "enable_recurrence", False) or getattr(opponent, "window_length", 1) > 1:
        raise ValueError("An opponent plays many games at once: drop its window and recurrence.")
    function = getattr(opponent, "act", opponent)
    if function is not None and not callable(function):
        raise TypeError(
            "opponent must be an agent, a function of (observation, action_mask), or None for "
            f"random moves; got {opponent!r}."
        )
    return function
