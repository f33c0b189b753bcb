"""From batches of frames to a model's inputs, with the shapes checked."""

import contextlib
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor
from rainbow_keras.observations import Codec
from rainbow_keras.settings.groups import NetworkSettings

BatchHook = Callable[[Any], Any] | None  # a processor's process_state_batch
_PROBE_SIZE = 13  # unlikely to equal any other axis, which would hide a mix-up


class Feeder:
    """Feeds a model. Frames cross into TensorFlow in their stored dtype, and are cast there."""

    def __init__(self, inputs: Any, codec: Codec, window_length: int, hook: BatchHook) -> None:
        self._codec, self._window_length = codec, window_length
        self._structure = inputs
        self._inputs = keras.tree.flatten(self._structure)
        self._hook, self.has_hook = hook, hook is not None
        self._bytes_are_pixels = any(field.unit_range for field in codec.fields)

    def arrays(self, windows: np.ndarray) -> list[np.ndarray]:
        """One array per model input, from windows shaped (batch, window_length, *frame)."""
        batch = _processed(self._codec, windows, self._hook)
        if isinstance(batch, np.ndarray):
            return [batch]
        if isinstance(batch, dict):
            named = isinstance(self._structure, dict)
            names = sorted(self._structure) if named else [tensor.name for tensor in self._inputs]
            if set(names) != set(batch):
                raise ValueError(
                    f"The model's inputs are named {names}, but the observation has "
                    f"{list(batch)}. Name each keras.Input after its key."
                )
            batch = [batch[name] for name in names]
        return [np.asarray(part) for part in batch]

    def as_seen(self, windows: np.ndarray, place: int) -> np.ndarray:
        """The numbers that one of the model's inputs gets."""
        part = self.arrays(windows)[place]
        return part / 255 if self._bytes_are_pixels and part.dtype == "uint8" else part

    def tensors(self, parts: list[Tensor]) -> Any:
        """What to call the model with."""
        cast = []
        for part, expected in zip(parts, self._inputs, strict=True):
            pixels = self._bytes_are_pixels and part.dtype == "uint8"
            part = ops.cast(part, expected.dtype)
            cast.append(part / 255 if pixels else part)
        return keras.tree.pack_sequence_as(self._structure, cast)

    def accept(self, codec: Codec) -> None:
        """Expects this codec's frames from now on, if they fit the model."""
        self._codec, probe = codec, codec.zeros(_PROBE_SIZE, self._window_length)
        wanted = [tuple(tensor.shape[1:]) for tensor in self._inputs]

        def fits() -> bool:
            parts = self.arrays(probe)
            given = [part.shape[1:] for part in parts if len(part) == _PROBE_SIZE]
            return len(given) == len(wanted) and all(map(_fits, given, wanted))

        # A hook gets one array per part. If it cannot use that, it may be written for keras-rl.
        hook = self._hook
        for layout in (hook, _by_sample(hook)) if hook and codec.is_record else ():
            self._hook = layout
            with contextlib.suppress(Exception):
                if fits():
                    return
        self._hook = hook
        if not fits():
            given = [part.shape[1:] for part in self.arrays(probe)]
            raise ValueError(
                f"The model takes input of shape {_listed(wanted)}, but with window_length="
                f"{self._window_length} the agent feeds it {_listed(given)}. A model's input is "
                "(window_length, *observation shape), as changed by process_state_batch."
            )


def _by_sample(hook: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Gives the hook keras-rl's layout: batch[sample][frame][part]."""

    def rearranged(parts: Any) -> Any:
        keys = list(parts) if isinstance(parts, dict) else range(len(parts))
        batch = np.empty(parts[keys[0]].shape[:2], object)
        for index in np.ndindex(batch.shape):
            frame = {key: parts[key][index] for key in keys}
            batch[index] = frame if isinstance(parts, dict) else list(frame.values())
        return hook(batch)

    return rearranged


def input_structure(model: keras.Model) -> Any:
    """The model's symbolic inputs, nested as it expects to be called."""
    return model.inputs[0] if isinstance(model, keras.Sequential) else model.input


def with_inputs(
    model: Any, codec: Codec, settings: NetworkSettings, hook: BatchHook
) -> keras.Model:
    """The user's model, wrapped in symbolic inputs if it has none."""
    if not isinstance(model, keras.Model):
        raise TypeError(f"model and torso must be Keras 3 models; got {model!r}.")
    if stateful := [x.name for x in model._flatten_layers() if getattr(x, "stateful", False)]:
        raise ValueError(
            f"The layer {stateful[0]!r} is stateful, but replay shows a network its states out of "
            "order. Remove it, and pass enable_recurrence=True for an agent that remembers."
        )
    for name in ("scale_observations", "frame_differences"):
        if getattr(settings, name):
            raise ValueError(f"{name} is for the built-in network. Do that within your own.")
    if getattr(model, "inputs", None):
        return model
    if not codec.fields:
        raise ValueError(
            "The model does not know its input shape. Start it with "
            "keras.Input((window_length, *observation_shape)), or pass input_shape=."
        )
    batch = _processed(codec, codec.zeros(2, settings.window_length), hook)
    inputs = keras.tree.map_structure(lambda part: keras.Input(part.shape[1:]), batch)
    return keras.Model(inputs, model(inputs))


def check_q_output(model: keras.Model, nb_actions: int, window_length: int) -> None:
    shapes = [tuple(output.shape[1:]) for output in model.outputs]
    if shapes != [(nb_actions,)]:
        raise ValueError(
            f"The model's output has shape {_listed(shapes)}, but nb_actions={nb_actions} needs "
            f"{(nb_actions,)}. Flatten the window axis (window_length={window_length}) and end in "
            f"Dense({nb_actions}), or pass the model as torso= to get our head."
        )


def _processed(codec: Codec, windows: np.ndarray, hook: BatchHook) -> Any:
    # A copy, because a hook may work in place on what is an actor's own window.
    return codec.unpack(windows) if hook is None else hook(codec.unpack(windows.copy()))


def _fits(given: tuple[int, ...], wanted: tuple[int | None, ...]) -> bool:
    same_rank = len(given) == len(wanted)
    return same_rank and all(w in (None, g) for g, w in zip(given, wanted, strict=True))


def _listed(shapes: list[Any]) -> str:
    return " and ".join(map(str, shapes))
