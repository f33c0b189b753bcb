"""The recurrent layer that we ship, beside its linear half alone and beside GRUs."""

import argparse
from typing import Any
from unittest import mock

import keras
from small_tasks import TASKS, run

from rainbow_keras.learning.recurrent import q_network
from rainbow_keras.networks.recurrence import LinearRecurrence, Peaks, Recurrence


class GRU(Recurrence):
    def build(self, shapes: Any) -> None:
        seeded = {"kernel_initializer": keras.initializers.GlorotUniform(0)}
        seeded["recurrent_initializer"] = keras.initializers.Orthogonal(seed=0)
        self.cell = keras.layers.GRU(shapes[1][-1], return_sequences=True, **seeded)
        self.cell.build((None, None, shapes[0][-1]))
        self.cell.supports_jit = self.cell.cell.supports_jit = True

    def call(self, inputs: list[Any]) -> Any:
        return self.unroll(inputs[0][:, None], inputs[1])[:, 0]

    def unroll(self, inputs: Any, state: Any) -> Any:
        return self.cell(inputs, initial_state=[state])


CELLS = {"ours": (LinearRecurrence, Peaks), "linear": (LinearRecurrence,) * 2, "GRU": (GRU,) * 2}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=["TMaze", "RepeatPrevious"])
    parser.add_argument("--cells", nargs="+", choices=CELLS, default=list(CELLS))
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    for task in options.tasks:
        for name in options.cells:
            with mock.patch.multiple(
                q_network, LinearRecurrence=CELLS[name][0], Peaks=CELLS[name][1]
            ):
                result = run(TASKS[task], options.seed, options.steps, 1, {})
            print(
                task,
                name,
                f"{result['score']:.2f} in {result['cpu_seconds']:.0f} CPU s",
                flush=True,
            )


if __name__ == "__main__":
    main()
