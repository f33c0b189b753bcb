"""Dueling networks (Wang et al., 2016): a state's value, and each action's advantage over it."""

import keras
from keras import layers, ops

from rainbow_keras.networks import Tensor, register
from rainbow_keras.networks.inputs import input_structure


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


def with_dueling(model: keras.Model, streams: layers.Layer, dueling_type: str) -> keras.Model:
    """The model with its last layer replaced by `streams`, as keras-rl does."""
    q_values = join_streams(streams(model.layers[-1].input), dueling_type)
    return keras.Model(input_structure(model), q_values, name="q_network")
