"""Dueling networks (Wang et al., 2016): a state's value, and each action's advantage over it."""

import keras
from keras import layers, ops

from rainbow_keras.networks import Tensor, register


@register
def dueling(streams: Tensor, dueling_type: str = "avg") -> Tensor:
    """Q = V + A - baseline(A). Axis 1 holds V, then each action's A; axis 2 may hold atoms."""
    value = streams[:, :1]
    advantages = streams[:, 1:]
    if dueling_type == "naive":
        return value + advantages
    baseline = ops.mean if dueling_type == "avg" else ops.max
    return value + advantages - baseline(advantages, axis=1, keepdims=True)


def join_streams(streams: Tensor, dueling_type: str) -> Tensor:
    """Applies `dueling` as a layer, which a saved model can hold."""
    output_shape = (streams.shape[1] - 1, *streams.shape[2:])
    arguments = {"dueling_type": dueling_type}
    return layers.Lambda(dueling, output_shape, arguments=arguments, name="dueling")(streams)


def before_last_layer(model: keras.Model) -> Tensor:
    """Where the streams go in a user's model, since in keras-rl they replace its last layer."""
    last = model.layers[-1]
    if isinstance(last, keras.Model) or not _is_batch_of_vectors(last.input):
        raise ValueError(
            f"Dueling replaces a model's last layer, but here that is {last.name!r}, which is not "
            "an output layer. Leave the output layer off your model, and pass it as torso=."
        )
    return last.input


def _is_batch_of_vectors(inputs: Tensor | list[Tensor]) -> bool:
    return len(getattr(inputs, "shape", ())) == 2
