"""Telling when two traces compute the same, so that XLA compiles, and keeps, only one of them."""

import hashlib
from collections.abc import Iterable
from typing import Any

_NAMING = ("_user_specified_name", "_class", "_gradient_op_type")  # attributes that hold names


def fingerprint(trace: Any) -> bytes:
    """Of every operation, constant and connection in a concrete function, but of no name."""
    graph = trace.graph.as_graph_def()
    functions = {function.signature.name: function for function in graph.library.function}

    def of_attribute(value: Any) -> Any:
        if not value.func.name:
            return value.SerializeToString(deterministic=True)
        inner = functions[value.func.name]
        results = [inner.ret[result.name] for result in inner.signature.output_arg]
        return of_graph(inner.node_def, [each.name for each in inner.signature.input_arg], results)

    def of_graph(nodes: Any, arguments: Iterable[str], results: Iterable[str]) -> Any:
        numbers = {name: i for i, name in enumerate([*arguments, *(node.name for node in nodes)])}

        def sources(names: Iterable[str]) -> Any:
            """A name is node:output, or ^node for one that must only run first."""
            data = [name.partition(":") for name in names if name[0] != "^"]
            first = sorted(numbers[name[1:]] for name in names if name[0] == "^")
            return [(numbers[node], output) for node, _, output in data], first

        def attributes(node: Any) -> Any:
            return [(k, of_attribute(node.attr[k])) for k in sorted(node.attr) if k not in _NAMING]

        return [(node.op, sources(node.input), attributes(node)) for node in nodes], sources(
            results
        )

    ends = [tensor.name for tensor in (*trace.inputs, *trace.outputs)]
    shapes = {id(variable.handle): variable.shape for variable in trace.variables}
    form = of_graph(graph.node, [], ends), [shapes.get(id(each)) for each in trace.captured_inputs]
    return hashlib.sha256(repr(form).encode()).digest()
