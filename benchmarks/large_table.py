"""The CPU seconds in which `Dataset.from_table` reads a CSV of a million rows."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from rainbow_keras import Dataset

NB_ROWS = 1_000_000


def main() -> None:
    rng = np.random.default_rng(0)
    numbers = {name: rng.normal(size=NB_ROWS).round(3) for name in ("a", "b", "c", "profit")}
    table = pd.DataFrame(numbers).assign(
        kind=rng.choice(["old", "new"], NB_ROWS),
        job=rng.choice(["wait", "service", "replace"], NB_ROWS),
        machine=rng.integers(10_000, size=NB_ROWS),
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        table.to_csv(path, index=False)
        for name, source in (("A CSV", path), ("A DataFrame", table)):
            start = time.process_time()
            data = Dataset.from_table(
                source,
                observation=["a", "b", "c", "kind"],
                action="job",
                reward="profit",
                episode="machine",
            )
            print(f"{name}: {data} in {time.process_time() - start:.1f} seconds")


if __name__ == "__main__":
    main()
