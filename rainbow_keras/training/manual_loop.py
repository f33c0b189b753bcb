"""keras-rl's `forward` and `backward`: `Trainer.train_step`, for a loop written by hand."""

from rainbow_keras.acting.validation import read_flag, read_reward
from rainbow_keras.episodes import Step
from rainbow_keras.training.trainer import Trainer
from rainbow_keras.type_aliases import Action, ActionMask, Observation, State


class ManualLoop:
    """A reward waits here until `forward` brings its observation.

    After a terminal, keras-rl's loops make a dummy call: one more `forward` and `backward(0,
    False)`. It looks like a first step, and counts as one unless `reset` comes next.
    """

    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._is_running = False
        self._follows_terminal = False
        self._may_be_dummy_call = False
        self._reward: float | None = None

    def forward(self, observation: Observation, mask: ActionMask | None) -> Action:
        trainer = self._trainer
        actor = trainer.actor
        if trainer.config.enable_self_play:
            raise ValueError("forward cannot tell whose turn it is. Use fit, or add_episode.")
        trainer.budget.extend_if_used_up(trainer.step, trainer.pace.nb_steps_warmup)
        if self._reward is None:
            self._end_episode()
            actor.begin(0, Step(observation, action_mask=mask))
        else:
            actor.observe(0, Step(observation, self._reward, action_mask=mask))
        if self._may_be_dummy_call:  # it was a real step after all
            trainer.count_step()
        self._is_running = True
        self._may_be_dummy_call = False
        self._reward = None

        windows = actor.windows_for([0])
        is_fused = windows is not None and trainer.can_fuse()
        (action,) = actor.act([0], trainer.learn(act_on=windows) if is_fused else None)
        trainer.learn_when_due()
        return action

    def backward(self, reward: float, terminal: bool) -> None:
        trainer = self._trainer
        terminal = read_flag("terminal", terminal)
        if not self._is_running or self._reward is not None:
            raise RuntimeError("Call forward(observation) before each backward(reward, terminal).")
        self._reward = read_reward(reward, trainer.step, "your loop", trainer.config.clip_rewards)
        self._may_be_dummy_call = self._follows_terminal and not (self._reward or terminal)
        if terminal:
            trainer.actor.observe(0, Step(None, self._reward, terminated=True))
            self.reset()
        self._follows_terminal = terminal
        if not self._may_be_dummy_call:
            trainer.count_step()

    def reset(self) -> None:
        """Ends the episode under way, if there is one."""
        if self._is_running:
            self._end_episode()
        self._is_running = False
        self._follows_terminal = False
        self._may_be_dummy_call = False
        self._reward = None

    def get_state(self) -> State:
        return {name: value for name, value in vars(self).items() if name != "_trainer"}

    def set_state(self, state: State) -> None:
        vars(self).update(state)

    def _end_episode(self) -> None:
        nb_steps = self._trainer.actor.end(0)
        if nb_steps:
            self._trainer.count_episode(nb_steps)
