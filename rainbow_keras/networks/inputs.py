"""From batches of frames to a model's inputs, with the shapes checked."""

import contextlib
from collections.abc import Callable
from typing import TypeAlias

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor
from rainbow_keras.observations import Arrays, Codec
from rainbow_keras.settings.groups import NetworkSettings

ModelInputs: TypeAlias = Tensor | list[Tensor] | dict[str, Tensor]
ProcessBatch: TypeAlias = Callable[[Arrays], Arrays]  # a processor's `process_state_batch`
BatchHook: TypeAlias = ProcessBatch | None

# The size of a trial batch. No other axis is likely to have it, so mixed-up axes are noticed.
_TRIAL_SIZE = 13


class Feeder:
    """Turns windows of frames into a model's inputs.

    Frames cross into TensorFlow in their stored dtype, which is often smaller, and are cast there.

    Args:
        inputs: the model's symbolic inputs.
        codec: describes the frames.
        window_length: the number of frames in a window.
        hook: the processor's `process_state_batch`, if it has one.
    """

    def __init__(
        self, inputs: ModelInputs, codec: Codec, window_length: int, hook: BatchHook
    ) -> None:
        self.has_hook = hook is not None
        self._structure = inputs
        self._inputs = keras.tree.flatten(inputs)
        self._codec = codec
        self._window_length = window_length
        self._hook = hook
        self._bytes_are_pixels = any(field.unit_range for field in codec.fields)

    def arrays(self, windows: np.ndarray) -> list[np.ndarray]:
        """One array per model input, from windows shaped (batch, window_length, *frame)."""
        batch = _processed(self._codec, windows, self._hook)
        if isinstance(batch, np.ndarray):
            return [batch]
        if isinstance(batch, dict):
            batch = self._in_input_order(batch)
        return [np.asarray(part) for part in batch]

    def as_seen(self, windows: np.ndarray, place: int) -> np.ndarray:
        """The numbers that the model's input at the index `place` gets."""
        part = self.arrays(windows)[place]
        return part / 255 if self._holds_pixels(part) else part

    def tensors(self, parts: list[Tensor]) -> ModelInputs:
        """What to call the model with, given the result of `arrays` as tensors."""
        tensors = []
        for part, model_input in zip(parts, self._inputs, strict=True):
            tensor = ops.cast(part, model_input.dtype)
            if self._holds_pixels(part):
                tensor = tensor / 255
            tensors.append(tensor)
        return keras.tree.pack_sequence_as(self._structure, tensors)

    def accept(self, codec: Codec) -> None:
        """Expects this codec's frames from now on, or refuses them if they do not fit the model."""
        self._codec = codec
        trial = codec.zeros(_TRIAL_SIZE, self._window_length)
        if self._hook is not None and codec.is_record:
            self._choose_layout_for_hook(self._hook, trial)
        if not self._fits_model(trial):
            wanted = [tuple(tensor.shape[1:]) for tensor in self._inputs]
            given = [part.shape[1:] for part in self.arrays(trial)]
            raise ValueError(
                f"The model takes input of shape {_listed(wanted)}, but with window_length="
                f"{self._window_length} the agent feeds it {_listed(given)}. A model's input is "
                "(window_length, *observation shape), as changed by process_state_batch."
            )

    def _choose_layout_for_hook(self, hook: ProcessBatch, trial: np.ndarray) -> None:
        """A hook gets one array per part. If it cannot use that, it may be written for keras-rl."""
        for candidate in (hook, _with_keras_rl_layout(hook)):
            self._hook = candidate
            with contextlib.suppress(Exception):  # a user's code can fail in any way
                if self._fits_model(trial):
                    return
        self._hook = hook

    def _fits_model(self, trial: np.ndarray) -> bool:
        parts = self.arrays(trial)
        if len(parts) != len(self._inputs):
            return False
        return all(
            len(part) == _TRIAL_SIZE and _shape_fits(part.shape[1:], model_input.shape[1:])
            for part, model_input in zip(parts, self._inputs, strict=True)
        )

    def _in_input_order(self, batch: dict[str, np.ndarray]) -> list[np.ndarray]:
        if isinstance(self._structure, dict):
            names = sorted(self._structure)  # the order of `keras.tree.flatten`
        else:
            names = [tensor.name for tensor in self._inputs]
        if set(names) != set(batch):
            raise ValueError(
                f"The model's inputs are named {names}, but the observation has "
                f"{list(batch)}. Name each keras.Input after its key."
            )
        return [batch[name] for name in names]

    def _holds_pixels(self, part: np.ndarray | Tensor) -> bool:
        """Whether it is an image that is stored as bytes, and that the model takes from 0 to 1."""
        return self._bytes_are_pixels and part.dtype == "uint8"


def _with_keras_rl_layout(hook: ProcessBatch) -> ProcessBatch:
    """Wraps the hook so that it gets batch[sample][frame][part], as it would from keras-rl."""

    def rearranged(parts: Arrays) -> Arrays:
        arrays = list(parts.values() if isinstance(parts, dict) else parts)
        batch = np.empty(arrays[0].shape[:2], object)
        for index in np.ndindex(batch.shape):
            frame = [array[index] for array in arrays]
            if isinstance(parts, dict):
                batch[index] = dict(zip(parts, frame, strict=True))
            else:
                batch[index] = frame
        return hook(batch)

    return rearranged


def input_structure(model: keras.Model) -> ModelInputs:
    """The model's symbolic inputs, nested as it expects to be called."""
    return model.inputs[0] if isinstance(model, keras.Sequential) else model.input


def with_inputs(
    model: keras.Model, codec: Codec, settings: NetworkSettings, hook: BatchHook
) -> keras.Model:
    """The user's model, wrapped in symbolic inputs if it has none."""
    if not isinstance(model, keras.Model):
        raise TypeError(f"model and torso must be Keras 3 models; got {model!r}.")
    stateful = [each.name for each in model._flatten_layers() if getattr(each, "stateful", False)]
    if stateful:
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
    """Refuses a user's model that does not give one Q-value per action."""
    shapes = [tuple(output.shape[1:]) for output in model.outputs]
    if shapes != [(nb_actions,)]:
        raise ValueError(
            f"The model's output has shape {_listed(shapes)}, but nb_actions={nb_actions} needs "
            f"{(nb_actions,)}. Flatten the window axis (window_length={window_length}) and end in "
            f"Dense({nb_actions}), or pass the model as torso= to get our head."
        )


def _processed(codec: Codec, windows: np.ndarray, hook: BatchHook) -> Arrays:
    if hook is None:
        return codec.unpack(windows)
    # The hook gets a copy, because it may work in place, and the windows may be an actor's own.
    return hook(codec.unpack(windows.copy()))


def _shape_fits(given: tuple[int, ...], wanted: tuple[int | None, ...]) -> bool:
    """An axis of None in the `wanted` shape takes any size."""
    if len(given) != len(wanted):
        return False
    return all(want in (None, size) for size, want in zip(given, wanted, strict=True))


def _listed(shapes: list[tuple[int, ...]]) -> str:
    return " and ".join(map(str, shapes))
