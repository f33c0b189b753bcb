"""Telling when two traces compute the same, so that XLA compiles, and keeps, only one of them."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

_ATTRIBUTES_WITH_NAMES = ("_user_specified_name", "_class", "_gradient_op_type")


def fingerprint(trace: Any) -> bytes:
    """A hash of every operation, constant and connection in a concrete function.

    Names are left out, because two agents of the same shape have different ones.
    """
    graph = trace.graph.as_graph_def()
    functions = {function.signature.name: function for function in graph.library.function}
    inputs_and_outputs = [tensor.name for tensor in (*trace.inputs, *trace.outputs)]
    structure = _describe_graph(graph.node, [], inputs_and_outputs, functions)
    shapes = {id(variable.handle): variable.shape for variable in trace.variables}
    variable_shapes = [shapes.get(id(handle)) for handle in trace.captured_inputs]
    return hashlib.sha256(repr((structure, variable_shapes)).encode()).digest()


def _describe_graph(
    nodes: Sequence, arguments: list[str], results: list[str], functions: dict
) -> object:
    """Each node's operation, inputs and attributes, with a number in place of each name."""
    names = arguments + [node.name for node in nodes]
    numbers = {name: number for number, name in enumerate(names)}
    described = []
    for node in nodes:
        keys = [key for key in sorted(node.attr) if key not in _ATTRIBUTES_WITH_NAMES]
        attributes = [(key, _describe_attribute(node.attr[key], functions)) for key in keys]
        described.append((node.op, _describe_inputs(node.input, numbers), attributes))
    return described, _describe_inputs(results, numbers)


def _describe_inputs(names: Iterable[str], numbers: dict[str, int]) -> object:
    """A data input is named node:output. A control input, which must only run first, is ^node."""
    data_inputs = []
    control_inputs = []
    for name in names:
        if name.startswith("^"):
            control_inputs.append(numbers[name[1:]])
        else:
            node, _, output = name.partition(":")
            data_inputs.append((numbers[node], output))
    return data_inputs, sorted(control_inputs)


def _describe_attribute(value: Any, functions: dict) -> object:
    """An attribute is a constant, or the name of a function such as the body of a loop."""
    if not value.func.name:
        return value.SerializeToString(deterministic=True)
    function = functions[value.func.name]
    arguments = [argument.name for argument in function.signature.input_arg]
    results = [function.ret[result.name] for result in function.signature.output_arg]
    return _describe_graph(function.node_def, arguments, results, functions)
