"""Dueling networks (Wang et al., 2016): a state's value, and each action's advantage over it."""

import keras
from keras import layers, ops

from rainbow_keras.networks import Tensor, register


@register
def dueling(streams: Tensor, dueling_type: str = "avg") -> Tensor:
    """Q = V + A - baseline(A). Axis 1 holds V, then each action's A; axis 2 may hold atoms."""
    value, advantages = streams[:, :1], streams[:, 1:]
    if dueling_type == "naive":
        return value + advantages
    baseline = ops.mean if dueling_type == "avg" else ops.max
    return value + advantages - baseline(advantages, axis=1, keepdims=True)


def join_streams(streams: Tensor, dueling_type: str) -> Tensor:
    shape = (streams.shape[1] - 1, *streams.shape[2:])
    arguments = {"dueling_type": dueling_type}
    return layers.Lambda(dueling, shape, arguments=arguments, name="dueling")(streams)


def before_last_layer(model: keras.Model) -> Tensor:
    """Where the streams go in a user's model, since in keras-rl they replace its last layer."""
    last = model.layers[-1]
    if isinstance(last, keras.Model) or len(getattr(last.input, "shape", ())) != 2:
        raise ValueError(
            f"Dueling replaces a model's last layer, but here that is {last.name!r}, which is not "
            "an output layer. Leave the output layer off your model, and pass it as torso=."
        )
    return last.input
