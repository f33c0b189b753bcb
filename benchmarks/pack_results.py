"""Packs a folder of runs into the tables that examples/results keeps."""

import argparse
import json
from pathlib import Path

import pandas as pd

from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.formats.episode_log import COLUMNS, NB_REQUIRED


def pack(source: Path, out: Path) -> None:
    logs: dict[Path, list[pd.DataFrame]] = {}
    runs = []
    for file in sorted(source.rglob("run.json")):
        folder = RunFolder(file.parent)
        manifest = folder.read()
        variant = folder.path.relative_to(source).parent
        log = pd.read_csv(folder.episodes, dtype=str)[[*COLUMNS[:NB_REQUIRED], "mean_q"]]
        log.insert(0, "seed", manifest["recipe"]["seed"])
        if manifest["frames_per_step"] != 1:
            log["frame"] = log["nb_steps"].astype(int) * manifest["frames_per_step"]
        logs.setdefault(variant, []).append(log)
        runs.append({"folder": variant.as_posix(), **manifest, "summary": folder.read_summary()})
    for variant, seeds in logs.items():
        (out / variant).mkdir(parents=True, exist_ok=True)
        pd.concat(seeds).to_csv(out / variant / "episodes.csv", index=False, lineterminator="\n")
    (out / "runs.jsonl").write_text("".join(json.dumps(run) + "\n" for run in runs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="such as a sweep's folder")
    parser.add_argument("out", type=Path)
    pack(**vars(parser.parse_args()))
