"""The way from an episode's steps into a replay memory."""

from collections.abc import Callable, Sequence

from rainbow_keras.episodes import Episode, EpisodeRewriter, Step, Writer
from rainbow_keras.memory.n_step import NStepWriter
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.memory.rewriting import RewritingWriter
from rainbow_keras.memory.sequences import SequenceWriter
from rainbow_keras.settings.groups import ActingSettings
from rainbow_keras.settings.pace import LONG_RUN
from rainbow_keras.transition import Transition
from rainbow_keras.type_aliases import Frame, State

WriterWrapper = Callable[[Writer, Step], Writer]  # of a writer, and its episode's first step


class ReplayWriter:
    """Turns each step into a transition, for a writer of n-step returns or of sequences."""

    def __init__(
        self,
        writer: NStepWriter | SequenceWriter,
        settings: ActingSettings,
        first: Step,
        on_close: Callable[["ReplayWriter"], None],
    ) -> None:
        self._writer = writer
        self._gamma = settings.gamma
        self._actions = settings.actions
        self._on_close = on_close
        self._illegal_actions = None if first.action_mask is None else ~first.action_mask
        self._guide_action = first.guide_action

    def append(self, step: Step) -> None:
        next_illegal_actions = None if step.action_mask is None else ~step.action_mask
        guided = None if self._guide_action is None else self._actions.one_hot(self._guide_action)
        transition = Transition(
            state=None,
            next_state=step.observation,
            action=step.action,
            reward=step.reward,
            discount=0.0 if step.terminated else self._gamma * step.discount,
            illegal_actions=self._illegal_actions,
            next_illegal_actions=next_illegal_actions,
            guide_actions=guided,
            recurrent_state=step.recurrent_state,
        )
        self._writer.append(transition)
        self._illegal_actions = next_illegal_actions
        self._guide_action = step.guide_action

    def cut(self) -> None:
        self._writer.cut()

    def close(self) -> None:
        self._on_close(self)
        self._writer.close()

    def get_state(self) -> State:
        return self._writer.get_state() | {"illegal_actions": self._illegal_actions}

    def set_state(self, state: State) -> None:
        self._writer.set_state(state)
        self._illegal_actions = state["illegal_actions"]


class Writers:
    """Opens a writer for each episode.

    Attributes:
        wrappers: functions that put a writer of their own around each new one, to see its steps.
        multireward_steps: the n of the returns. It may change only while nothing is stored.
    """

    def __init__(
        self,
        memory: ReplayMemory,
        settings: ActingSettings,
        rewriters: Sequence[EpisodeRewriter] = (),
    ) -> None:
        self.wrappers: Sequence[WriterWrapper] = ()
        self.rewriters = rewriters
        self.stores_sequences = settings.enable_recurrence
        self.multireward_steps = LONG_RUN.obeying(settings).multireward_steps
        self._memory = memory
        self._settings = settings
        self._open: list[ReplayWriter] = []  # in the order in which they were opened
        if self.stores_sequences:
            memory.frames_per_slot = settings.burn_in_steps + settings.sequence_length

    def open(self, first: Step) -> Writer:
        writer: Writer = self._open_plain(first)
        if self.rewriters:
            writer = RewritingWriter(writer, first, self.rewriters, self._write_rewritten)
        for wrap in self.wrappers:
            writer = wrap(writer, first)
        return writer

    def write(self, episode: Episode) -> None:
        """Stores a whole episode that the agent did not play."""
        self._write_all(self.open(episode.first), episode)

    def get_state(self) -> list[State]:
        """Of each episode under way, the steps that have not reached the memory yet."""
        return [writer.get_state() for writer in self._open]

    def reopen(self, state: State) -> Writer:
        """A writer that goes on with one of those episodes."""
        writer = self._open_plain(Step(state["frames"][0, ...]))
        writer.set_state(state)
        return writer

    def _write_rewritten(self, episode: Episode) -> None:
        self._write_all(self._open_plain(episode.first), episode)

    def _write_all(self, writer: Writer, episode: Episode) -> None:
        for step in episode.steps:
            if self._settings.cut_at_exploration:  # nothing says which actions were greedy
                writer.cut()
            writer.append(step)
        writer.close()

    def _open_plain(self, first: Step) -> ReplayWriter:
        transitions = self._transition_writer(first.observation)
        writer = ReplayWriter(transitions, self._settings, first, self._open.remove)
        self._open.append(writer)
        return writer

    def _transition_writer(self, frame: Frame) -> NStepWriter | SequenceWriter:
        memory = self._memory
        settings = self._settings
        if self.stores_sequences:
            return SequenceWriter(memory, settings.sequence_length, settings.burn_in_steps, frame)
        return NStepWriter(memory, settings.window_length, self.multireward_steps, frame)
