"""Choosing actions for a batch of envs: a window of frames for each, one network call, a policy."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rainbow_keras.acting.action_selector import ActionSelector
from rainbow_keras.acting.decision import Decision
from rainbow_keras.acting.excursion import ActingExplorer, Excursion
from rainbow_keras.acting.policies import Policy
from rainbow_keras.episodes import OpenWriter, Step, Writer
from rainbow_keras.observations import Codec
from rainbow_keras.settings.groups import ActingSettings
from rainbow_keras.type_aliases import Action, ActionMask, Frame, Observation, State

RecurrentState = np.ndarray | None  # None for a network that has no state


class ActingNetwork(Protocol):
    """What an actor needs of a Q-network. `learning.q_network.QNetwork` describes each method."""

    def accept(self, codec: Codec) -> None: ...

    def initial_state(self) -> RecurrentState: ...

    def step(
        self, windows: np.ndarray, states: Sequence[RecurrentState], explore: bool
    ) -> tuple[np.ndarray, Sequence[RecurrentState]]: ...

    def feed_back(self, state: RecurrentState, action: Action, reward: float) -> RecurrentState: ...

    def assumed_reward(self) -> float: ...


@dataclass(slots=True)
class _Slot:
    """What the actor keeps for one env, while an episode is under way there."""

    frame: Frame  # the latest
    mask: ActionMask | None
    guide_action: Action | None
    selector: ActionSelector
    excursion: Excursion | None
    decision: Decision | None = None  # None when the env needs a new action
    next_state: RecurrentState = None  # what the network gave along with that decision
    nb_steps: int = 0


class Actor:
    """One env is a batch of one. Given `open_writer`, it explores, and passes on what it sees."""

    def __init__(
        self,
        network: ActingNetwork,
        codec: Codec,
        policy: Policy,
        settings: ActingSettings,
        open_writer: OpenWriter | None = None,
    ) -> None:
        self.codec = codec
        self.policy = policy
        self.network_is_untrained = False  # its best action then counts as a random one
        self.follows_guide = False  # whether a guide, if there is one, picks the actions
        self.explorer: ActingExplorer | None = None
        self._network = network
        self._settings = settings
        self._open_writer = open_writer
        self._slots: dict[int, _Slot] = {}  # by the index of the env
        self._writers: dict[int, Writer] = {}
        self.reset(1)

    def reset(self, nb_envs: int) -> None:
        """Ends the episodes under way, and gets ready for this many envs."""
        for env_index in list(self._slots):
            self.end(env_index)
        self._states = [self._network.initial_state() for _ in range(nb_envs)]
        self._windows = np.zeros(0)  # the first frame will show their shape and dtype

    def begin(self, env_index: int, first: Step) -> None:
        """Starts an episode. Its first windows are padded with zeros."""
        if not len(self._windows):
            self.accept(self.codec.settled(first.observation))
            self._windows = self.codec.zeros(len(self._states), self._settings.window_length)
        frame = self.codec.encode(first.observation)
        self._windows[env_index] = 0
        self._windows[env_index, -1] = frame
        self._states[env_index] = self._network.initial_state()
        if self._open_writer:
            self._writers[env_index] = self._open_writer(first._replace(observation=frame))
        selector = ActionSelector(self._settings.actions, self._settings.share_of_holding_episodes)
        excursion = None if self.explorer is None else Excursion(self._settings.actions)
        slot = _Slot(frame, first.action_mask, first.guide_action, selector, excursion)
        self._slots[env_index] = slot

    def accept(self, codec: Codec) -> None:
        """Encodes observations this way from now on, if the network can take such frames."""
        self._network.accept(codec)
        if self.explorer is not None:
            self.explorer.accept(codec)
        self.codec = codec

    def windows_for(self, env_indices: list[int]) -> np.ndarray | None:
        """Every env's window, or None if each of these envs still holds its action."""
        for env_index in env_indices:
            if self._slots[env_index].decision is None:
                return self._windows
        return None

    def act(self, env_indices: list[int], q_values: np.ndarray | None = None) -> list[Action]:
        """An action for each of these envs. `q_values` are those of every env's window."""
        next_states: Sequence[RecurrentState] = self._states
        actions = []
        for env_index in env_indices:
            slot = self._slots[env_index]
            if slot.decision is None:
                if q_values is None:
                    explore = self._open_writer is not None
                    q_values, next_states = self._network.step(self._windows, self._states, explore)
                action = self._select(env_index, slot, q_values[env_index])
                slot.decision = Decision(action, self._states[env_index])
                slot.next_state = next_states[env_index]
            actions.append(slot.decision.action)
        return actions

    def observe(self, env_index: int, step: Step) -> None:
        """Takes the result of an action. After a termination, the observation may be None."""
        slot = self._slots[env_index]
        assert slot.decision is not None
        if step.observation is not None or not step.terminated:
            slot.frame = self.codec.encode(step.observation)
        slot.mask = step.action_mask
        slot.guide_action = step.guide_action
        slot.nb_steps += 1
        result = slot.decision.add(step, slot.frame, self._settings)
        if result is not None:
            self._finish_decision(env_index, slot, result)

    def end(self, env_index: int) -> int:
        """Ends the env's episode where it stands. Returns its number of steps."""
        slot = self._slots.pop(env_index, None)
        if slot is None:
            return 0
        if slot.decision is not None and slot.decision.result is not None:
            self._finish_decision(env_index, slot, slot.decision.result)
        if env_index in self._writers:
            self._writers.pop(env_index).close()
        return slot.nb_steps

    def respond(
        self, observation: Observation, mask: ActionMask | None, reward: float | None = None
    ) -> Action:
        """The next action in a single env. Only a recurrent network needs the last reward."""
        if not self._slots:
            self.begin(0, Step(observation, action_mask=mask))
        else:
            reward = self._network.assumed_reward() if reward is None else reward
            self.observe(0, Step(observation, reward, action_mask=mask))
        return self.act([0])[0]

    def get_state(self) -> State:
        """The episodes under way, for a copy of the agent. A checkpoint does not hold them."""
        state = {"slots": self._slots, "windows": self._windows, "states": self._states}
        return copy.deepcopy(state) | {"codec": self.codec}

    def set_state(self, state: State, writers: Sequence[Writer] = ()) -> None:
        """`writers` go on with the same episodes, in the order in which those began."""
        self._slots = state["slots"]
        self._writers = dict(zip(self._slots, writers, strict=False))
        for writer in writers[len(self._slots) :]:  # of remote actors, which a copy does not have
            writer.close()
        self._windows = state["windows"]
        self._states = state["states"]
        if len(self._windows):
            self.accept(state["codec"])

    def _select(self, env_index: int, slot: _Slot, q_values: np.ndarray) -> Action:
        if self.follows_guide and slot.guide_action is not None:
            return slot.guide_action
        if self.explorer is not None and slot.excursion is not None:
            action = slot.excursion.select(self.explorer, self._windows[env_index], slot.mask)
            if action is not None:
                self._writers[env_index].cut()  # its returns say nothing of the agent's own policy
                return action
        if self._settings.explore_on_revisit:
            slot.selector.note_frame(slot.frame)
        action = slot.selector.select(self.policy, q_values, slot.mask)
        if not (self._settings.cut_at_exploration and env_index in self._writers):
            return action
        if self.network_is_untrained or not slot.selector.was_greedy(q_values, slot.mask):
            self._writers[env_index].cut()
        return action

    def _finish_decision(self, env_index: int, slot: _Slot, result: Step) -> None:
        assert slot.decision is not None
        if env_index in self._writers:
            self._writers[env_index].append(result)
        action = slot.decision.action
        self._states[env_index] = self._network.feed_back(slot.next_state, action, result.reward)
        window = self._windows[env_index]
        if len(window) > 1:
            window[:-1] = window[1:]
        window[-1] = slot.frame
        slot.decision = None
