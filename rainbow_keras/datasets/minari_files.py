"""Reading a Minari dataset that is on this machine. Nothing is downloaded."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym

from rainbow_keras.files import PathLike

MinariDataset = Any  # Minari is an extra, so its class may be missing


def load(name: PathLike) -> MinariDataset:
    """From the path of a dataset's folder, or else from an id such as "cartpole/expert-v0"."""
    try:
        import minari
    except ImportError:
        raise ImportError("Reading this needs Minari: pip install 'minari[hdf5]'") from None
    for folder in (Path(name), Path(name, "data")):
        if (folder / "metadata.json").is_file():
            return minari.MinariDataset(folder)
    return minari.load_dataset(str(name), download=False)


def contents(dataset: MinariDataset) -> tuple[Iterator[tuple], gym.Space, gym.Space]:
    """The episodes, the observation space and the action space."""
    if not hasattr(dataset, "iterate_episodes"):
        raise TypeError(f"Give a MinariDataset, its id or its folder; got {dataset!r:.60}.")
    episodes = (
        (episode.observations, episode.actions, episode.rewards, episode.terminations)
        for episode in dataset.iterate_episodes()
    )
    return episodes, dataset.observation_space, dataset.action_space
