"""Reading the outputs of a model's ReLUs, from a second model over the same layers."""

import keras

from rainbow_keras.backend import Tensor
from rainbow_keras.networks.inputs import input_structure


def probing_model(model: keras.Model) -> keras.Model:
    """A model of the same inputs, whose outputs are the "relus" and the model's own "outputs".

    It sees into nested functional and sequential models. A subclassed one has no graph to follow.
    """
    relu_outputs: list[Tensor] = []

    def call_and_collect(layer: keras.Operation, *args: Tensor, **kwargs: object) -> Tensor:
        outputs = layer(*args, **kwargs)
        if _ends_in_relu(layer):
            relu_outputs.append(keras.tree.flatten(outputs)[0])
        elif isinstance(layer, keras.Model) and getattr(layer, "inputs", None) and args:
            relu_outputs.extend(probing_model(layer)(args[0])["relus"])
        return outputs

    # `clone_model` takes no `call_function` for a sequential model, so that is made functional.
    functional = keras.Model(input_structure(model), model.outputs)
    copy = keras.models.clone_model(
        functional, clone_function=lambda layer: layer, call_function=call_and_collect
    )
    # Keras wants every input to lead to an output, and some may pass through no ReLU.
    return keras.Model(copy.input, {"relus": relu_outputs, "outputs": copy.outputs})


def _ends_in_relu(layer: keras.Operation) -> bool:
    if isinstance(layer, keras.layers.TimeDistributed):
        return _ends_in_relu(layer.layer)
    activation = getattr(layer, "activation", None)
    return isinstance(layer, keras.layers.ReLU) or activation is keras.activations.relu
