"""A Q-network that takes windows of frames: all that an actor needs."""

from collections.abc import Callable, Sequence

import keras
import numpy as np
from keras import ops

from rainbow_keras.config import Config
from rainbow_keras.learning import onednn
from rainbow_keras.learning.compiled import Compiled
from rainbow_keras.learning.heads import Head, make_head
from rainbow_keras.learning.quick_twin import quick_twin
from rainbow_keras.networks import Tensor
from rainbow_keras.networks.inputs import BatchHook, Feeder, with_inputs
from rainbow_keras.networks.noisy import Noise, NoiseLayout, noise
from rainbow_keras.networks.q_network import Builder
from rainbow_keras.observations import Codec
from rainbow_keras.seeding import generator

_MANY_WINDOWS = 16  # on fewer, the network is quicker than its twin


class KerasQFunction:
    def __init__(self, model: keras.Model, head: Head, feeder: Feeder) -> None:
        head = head.of(model)
        self.model, self.head, self.feeder = model, head, feeder
        self.network = head.up_to_outputs(model)
        self.noise, self.rng = NoiseLayout(self.network), generator(head.config.seed, "noise")
        self.all_layers, chosen = list(model._flatten_layers()), head.config.jit_compile
        supported = all(layer.supports_jit for layer in self.all_layers)
        self.jit_compile = supported if chosen is None else chosen
        is_ours_to_choose = chosen is None and supported
        self.twin = quick_twin(self.network, head.config.bfloat16) if is_ours_to_choose else None
        self._explore = Compiled(lambda draws, *x: self.q(x, "per_row", draws), self.jit_compile)
        self._explore_many = self.for_training(
            lambda draws, *x: self.q(x, "per_row", draws, quick=True)
        )
        self._exploit = Compiled(lambda *x: self.q(x, "off"), self.jit_compile)
        self._spread = Compiled(lambda *x: head.distributions(self.outputs(x)), self.jit_compile)

    def for_training(self, function: Callable[..., Tensor]) -> Compiled:
        """Compiles a function whose passes are `quick`."""
        if self.twin is None:
            return Compiled(function, self.jit_compile)
        return onednn.compiled(function)

    def accept(self, codec: Codec) -> None:
        self.feeder.accept(codec, self.head.config.window_length)

    def q_values(self, windows: np.ndarray, explore: bool) -> np.ndarray:
        if explore:
            draws = self.noise.draw(len(windows), self.rng)
            is_many = self.twin is not None and len(windows) >= _MANY_WINDOWS
            run = self._explore_many if is_many else self._explore
            return run(draws, *self.feeder.arrays(windows))
        return self._exploit(*self.feeder.arrays(windows))

    def distributions(self, windows: np.ndarray) -> np.ndarray:
        return self._spread(*self.feeder.arrays(windows))

    def outputs(
        self,
        x: Sequence[Tensor],
        mode: Noise = "off",
        draws: Tensor = None,
        training: bool = False,
        quick: bool = False,
    ) -> Tensor:
        """One pass through the network, while tracing. A `quick` one takes the twin, if any."""
        network = self.twin if quick and self.twin is not None else self.network
        with noise(mode, None if draws is None else self.noise.share_out(draws)):
            outputs = network(self.feeder.tensors(list(x)), training=training)
        return ops.cast(keras.tree.flatten(outputs)[0], "float32")

    def q(
        self, x: Sequence[Tensor], mode: Noise, draws: Tensor = None, quick: bool = False
    ) -> Tensor:
        return self.head.q_values(self.outputs(x, mode, draws, quick=quick))


def make_q_function(
    config: Config, codec: Codec, hook: BatchHook, model: keras.Model, torso: keras.Model
) -> KerasQFunction:
    if keras.backend.backend() != "tensorflow":
        raise RuntimeError("rainbow_keras needs KERAS_BACKEND=tensorflow.")
    if model is not None and torso is not None:
        raise ValueError("Pass model= (a whole Q-network) or torso= (under our head), not both.")
    if config.scale_observations and (model is not None or torso is not None):
        raise ValueError("scale_observations is for the built-in network. Scale them in your own.")
    if config.frame_differences and (model is not None or torso is not None):
        raise ValueError("frame_differences is for the built-in network. Take them in your own.")
    head = make_head(config)
    builder = Builder(config, head.size, head.build)
    if model is not None:
        network = builder.from_whole(with_inputs(model, codec, config.window_length, hook))
    elif torso is not None:
        network = builder.on_torso(with_inputs(torso, codec, config.window_length, hook))
    else:
        network = builder.built_in(codec.fields)
    q_function = KerasQFunction(network, head, Feeder(network, codec, hook))
    if codec.is_settled or (codec.fields and hook is None):
        q_function.accept(codec)
    return q_function
