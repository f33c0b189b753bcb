"""A Q-network: from windows of frames, and a state if it has one, to Q-values."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Self

import keras
import numpy as np
from keras import ops

from rainbow_keras.backend import Tensor
from rainbow_keras.backend.compiled import Compiled
from rainbow_keras.learning import kernels
from rainbow_keras.learning.heads import make_head
from rainbow_keras.learning.targets import Network
from rainbow_keras.learning.transition_batches import TransitionBatches
from rainbow_keras.memory.replay import Batch
from rainbow_keras.networks.inputs import BatchHook, Feeder, input_structure, with_inputs
from rainbow_keras.networks.naming import rename_clashing_layers
from rainbow_keras.networks.noisy import Noise, NoiseLayout, noise
from rainbow_keras.networks.q_network import Layers, clone, features_of
from rainbow_keras.networks.standardization import Standardization
from rainbow_keras.observations import Codec
from rainbow_keras.seeding import generator
from rainbow_keras.settings import Config
from rainbow_keras.type_aliases import Action

RecurrentState = np.ndarray | None


class QNetwork:
    """Our head, on our encoder or the user's `torso`; or else the user's whole `model`.

    Attributes:
        model: from observations to Q-values. It is what users see and save.
        trained_model: the same layers, up to the head's outputs, such as C51's logits.
    """

    model: keras.Model
    trained_model: keras.Model

    def __init__(
        self,
        config: Config,
        codec: Codec,
        hook: BatchHook = None,
        model: keras.Model | None = None,
        torso: keras.Model | None = None,
    ) -> None:
        if keras.backend.backend() != "tensorflow":
            raise RuntimeError("rainbow_keras needs KERAS_BACKEND=tensorflow.")
        if model is not None and torso is not None:
            raise ValueError("Pass model= (a whole network) or torso= (under our head), not both.")
        self._config = config
        self._first_codec = codec
        self._hook = hook
        self._users_model = None if model is None else with_inputs(model, codec, config, hook)
        self._users_torso = None if torso is None else with_inputs(torso, codec, config, hook)
        is_built_in = model is None and torso is None

        self.head = make_head(config)
        inputs = self._build(codec, Layers(config))
        self.feeder = Feeder(inputs, codec, config.window_length, hook)
        self.batches = self._batch_format()
        self.noise = NoiseLayout(self.trained_model)
        self.rng = generator(config.seed, "noise")
        self.all_layers = list(self.model._flatten_layers())
        self._standardizers = _standardizers(self.all_layers, inputs) if is_built_in else {}

        supports_xla = all(layer.supports_jit for layer in self.all_layers)
        self.jit_compile = supports_xla if config.jit_compile is None else config.jit_compile
        # Acting stays with XLA: on a batch of one, oneDNN takes a hundred times as long.
        self._compile_acting()
        self._call_model = self.trained_model
        is_one_image = is_built_in and len(self.model.inputs) == 1 and codec.fields[0].image
        if config.jit_compile is None and is_one_image and kernels.onednn_is_quicker():
            self.jit_compile = False
            self._call_model = kernels.xla_up_to_the_convolutions(self.trained_model)
        if codec.is_settled or (codec.fields and hook is None):
            self.accept(codec)

    def clone(self) -> Self:
        """The same network with variables of its own, to be the target network."""
        other = self.rebuilt(self._config)
        other.model.set_weights(self.model.get_weights())
        return other

    def rebuilt(self, config: Config) -> Self:
        """A new network for the same observations, with other settings."""
        model = None if self._users_model is None else clone(self._users_model)
        torso = None if self._users_torso is None else clone(self._users_torso)
        return type(self)(config, self._first_codec, self._hook, model, torso)

    def accept(self, codec: Codec) -> None:
        """Gets ready for this codec's frames, or refuses them."""
        self.feeder.accept(codec)

    # Acting. This network has no state, so its state is None.

    def initial_state(self) -> RecurrentState:
        return None

    def step(
        self, windows: np.ndarray, states: Sequence[RecurrentState], explore: bool
    ) -> tuple[np.ndarray, Sequence[RecurrentState]]:
        """The Q-values and next states. While exploring, each row gets noise of its own."""
        arrays = self.feeder.arrays(windows)
        if explore:
            return self._explore(self.noise.draw(len(windows), self.rng), *arrays), states
        return self._exploit(*arrays), states

    def feed_back(self, state: RecurrentState, action: Action, reward: float) -> RecurrentState:
        """The state for the next step, from what `step` gave and what came of the action."""
        return state

    def assumed_reward(self) -> float:
        """What to feed back where the caller gives no reward."""
        return 0.0

    # Values for users

    def q_values(self, windows: np.ndarray) -> np.ndarray:
        return self._report(*self.feeder.arrays(windows))

    def distributions(self, windows: np.ndarray) -> np.ndarray:
        return self._distributions(*self.feeder.arrays(windows))

    def episode_q_values(
        self, frames: np.ndarray, actions: Sequence[Action], rewards: Sequence[float]
    ) -> np.ndarray:
        raise ValueError("This is for enable_recurrence=True. Use compute_batch_q_values.")

    # Learning

    def adapt_to(self, batch: Batch) -> None:
        """Measures the scale of the inputs. It is slow, so it sees only some of the batches."""
        for place, layer in self._standardizers.items():
            layer.adapt(self.feeder.as_seen(self.batches.states(batch), place))

    def before_update(self, batch: Batch) -> None:
        """Sees every batch that is learned from."""

    def outputs(
        self,
        inputs: Sequence[Tensor],
        mode: Noise = "off",
        draws: Tensor | None = None,
        training: bool = False,
    ) -> Tensor:
        """One pass through the network, while tracing. `draws` are rows of normal numbers."""
        with self._noise(mode, draws):
            outputs = self._call_model(self.feeder.tensors(list(inputs)), training=training)
        return ops.cast(keras.tree.flatten(outputs)[0], "float32")

    def without_noise(self) -> Network:
        """As a loss sees it, where it is only asked and not trained."""
        return Network(lambda states, training=False: self.outputs(states), self.head)

    def noisy_q_values(self, inputs: Sequence[Tensor], draws: Tensor | None) -> Tensor:
        """Q-values while tracing, with noise of its own for each row."""
        return self.head.q_values(self.outputs(inputs, "per_row", draws))

    def _build(self, codec: Codec, make: Layers) -> object:
        """Makes `model` and `trained_model`. Returns the observation's symbolic inputs."""
        if self._users_model is not None:
            self.model = self.head.wrap(self._users_model, make)
            self.trained_model = self.model
        else:
            inputs, features = features_of(codec.fields, self._users_torso, self._config, make)
            outputs, q_values = self.head.build(features, make)
            rename_clashing_layers(inputs, [q_values])
            self.model = keras.Model(inputs, q_values, name="q_network")
            self.trained_model = keras.Model(inputs, outputs)
        return input_structure(self.model)

    def _batch_format(self) -> TransitionBatches:
        return TransitionBatches(self.feeder)

    def _compile_acting(self) -> None:
        jit = self.jit_compile
        self._explore = Compiled(lambda draws, *x: self.noisy_q_values(x, draws), jit)
        self._exploit = Compiled(lambda *x: self.head.q_values(self.outputs(x)), jit)
        self._report = Compiled(lambda *x: self.head.reported_q_values(self.outputs(x)), jit)
        self._distributions = Compiled(lambda *x: self.head.distributions(self.outputs(x)), jit)

    def _noise(self, mode: Noise, draws: Tensor | None) -> AbstractContextManager[None]:
        return noise(mode, None if draws is None else self.noise.share_out(draws))


def _standardizers(layers: list[keras.Layer], inputs: object) -> dict[int, Standardization]:
    """The layers that scale an observation, by the place of their input among the `inputs`."""
    names = [tensor.name for tensor in keras.tree.flatten(inputs)]
    return {
        names.index(layer.input.name): layer
        for layer in layers
        if isinstance(layer, Standardization) and layer.input.name in names
    }
