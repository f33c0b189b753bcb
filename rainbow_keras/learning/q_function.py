"""A Q-network that takes windows of frames: all that an actor needs."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from rainbow_keras.backend.compiled import Compiled, Tensor
from rainbow_keras.learning import kernels
from rainbow_keras.learning.heads import make_head
from rainbow_keras.networks.inputs import BatchHook, Feeder, input_structure, with_inputs
from rainbow_keras.networks.noisy import Noise, NoiseLayout, noise
from rainbow_keras.networks.q_network import Layers, clone, features_of
from rainbow_keras.networks.standardization import Standardization
from rainbow_keras.observations import Codec
from rainbow_keras.seeding import generator
from rainbow_keras.settings import Config


class KerasQFunction:
    """Our head, on our encoder or the user's `torso`; or else the user's whole `model`."""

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
        given = {"model": model, "torso": torso}
        self._own = {
            k: with_inputs(v, codec, config, hook) for k, v in given.items() if v is not None
        }
        self._arguments, self.head = (config, codec, hook), make_head(config)
        inputs = self._build(config, codec, Layers(config))
        self.feeder = Feeder(inputs, codec, config.window_length, hook)
        self.noise, self.rng = NoiseLayout(self.network), generator(config.seed, "noise")
        self.all_layers = list(self.model._flatten_layers())
        names = [] if self._own else [x.name for x in keras.tree.flatten(inputs)]
        self.standardizers = {  # by the place of their input
            names.index(layer.input.name): layer
            for layer in self.all_layers
            if isinstance(layer, Standardization) and names and layer.input.name in names
        }
        supported = all(layer.supports_jit for layer in self.all_layers)
        self.jit_compile = supported if config.jit_compile is None else config.jit_compile
        self._compile()
        # Acting stays with XLA: on a batch of one, oneDNN takes a hundred times as long.
        self._run: Callable[..., Tensor] = self.network
        is_one_image = not self._own and len(self.network.inputs) == 1 and codec.fields[0].image
        if config.jit_compile is None and is_one_image and kernels.onednn_is_quicker():
            self.jit_compile, self._run = False, kernels.xla_up_to_the_convolutions(self.network)
        if codec.is_settled or (codec.fields and hook is None):
            self.accept(codec)

    def _build(self, config: Config, codec: Codec, make: Layers) -> Any:
        """Makes `model`, and `network`, its trained part. Returns the observation's inputs."""
        if "model" in self._own:
            self.model = self.network = self.head.take_over(self._own["model"], make)
        else:
            inputs, features = features_of(codec.fields, self._own.get("torso"), config, make)
            outputs, q_values = self.head.build(features, make)
            self.model = keras.Model(inputs, q_values, name="q_network")
            self.network = keras.Model(inputs, outputs)
        return input_structure(self.model)

    def _compile(self) -> None:
        jit = self.jit_compile
        self._explore = Compiled(lambda draws, *x: self.explore(x, draws), jit)
        self._exploit = Compiled(lambda *x: self.head.q_values(self.outputs(x)), jit)
        self._spread = Compiled(lambda *x: self.head.distributions(self.outputs(x)), jit)

    def twin(self) -> Self:
        """The same network with variables of its own, to be the target network."""
        twin = type(self)(*self._arguments, **{k: clone(v) for k, v in self._own.items()})
        twin.model.set_weights(self.model.get_weights())
        return twin

    def accept(self, codec: Codec) -> None:
        self.feeder.accept(codec)

    def q_values(self, windows: np.ndarray, explore: bool) -> np.ndarray:
        if explore:
            draws = self.noise.draw(len(windows), self.rng)
            return self._explore(draws, *self.feeder.arrays(windows))
        return self._exploit(*self.feeder.arrays(windows))

    def distributions(self, windows: np.ndarray) -> np.ndarray:
        return self._spread(*self.feeder.arrays(windows))

    def outputs(
        self, x: Sequence[Tensor], mode: Noise = "off", draws: Tensor = None, training: bool = False
    ) -> Tensor:
        """One pass through the network, while tracing."""
        with self._noise(mode, draws):
            outputs = self._run(self.feeder.tensors(list(x)), training=training)
        return ops.cast(keras.tree.flatten(outputs)[0], "float32")

    def explore(self, x: Sequence[Tensor], draws: Tensor) -> Tensor:
        """Q-values while tracing, with noise of its own for each row."""
        return self.head.q_values(self.outputs(x, "per_row", draws))

    def _noise(self, mode: Noise, draws: Tensor) -> Any:
        return noise(mode, None if draws is None else self.noise.share_out(draws))
