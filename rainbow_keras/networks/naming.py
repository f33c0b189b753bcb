"""Keeps our layers' names apart from those of the inputs, which are the observation's keys."""

from collections.abc import Sequence

import keras

from rainbow_keras.networks import Tensor
from rainbow_keras.networks.inputs import ModelInputs


def rename_clashing_layers(observation_inputs: ModelInputs, outputs: Sequence[Tensor]) -> None:
    """Adds an underscore to the name of any layer that one of the observation's keys also has.

    Keras refuses a model in which a name occurs twice, so call this before making the model.

    Args:
        observation_inputs: the inputs that take the observation. They keep their names.
        outputs: the outputs of the model that is about to be made.
    """
    inputs = keras.tree.flatten(observation_inputs)
    keys = {tensor.name for tensor in inputs}
    input_layers = [tensor._keras_history.operation for tensor in inputs]
    operations = _operations_behind(outputs)
    taken = keys | {operation.name for operation in operations}
    for operation in operations:
        if operation.name not in keys or operation in input_layers:
            continue
        while operation.name in taken:
            operation.name += "_"
        taken.add(operation.name)
        if isinstance(operation, keras.layers.InputLayer):  # such as the previous reward's
            operation.output.name = operation.name


def _operations_behind(outputs: Sequence[Tensor]) -> list[keras.Operation]:
    """The layers and other operations that the outputs are computed by, each once."""
    operations: dict[int, keras.Operation] = {}
    visited: set[int] = set()
    pending = list(outputs)
    while pending:
        tensor = pending.pop()
        if id(tensor) in visited:
            continue
        visited.add(id(tensor))
        operation, call_index, _ = tensor._keras_history
        operations[id(operation)] = operation
        pending += operation._inbound_nodes[call_index].input_tensors
    return list(operations.values())
