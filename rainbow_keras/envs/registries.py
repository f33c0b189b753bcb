"""Taking the ids that a program has registered to the processes of a vector env.

On Linux such a process is forked, and has them already. On macOS and Windows it is spawned: it
starts from nothing, and gets only the pickled function that makes its env.
"""

import contextlib
import dataclasses
import importlib
import sys
import warnings
from collections.abc import Callable
from typing import cast

import cloudpickle
import gymnasium as gym
from gymnasium.envs.registration import EnvCreator, EnvSpec, load_env_creator

# Each library's module, and the name of its dictionary of ids.
_REGISTRIES = {"gymnasium": "registry", "pettingzoo": "aec_registry"}

_PickledSpecs = dict[tuple[str, str], bytes]  # by the library's module and the id


@dataclasses.dataclass
class WithRegistries:
    """A function that makes an env. When it is pickled, the registered ids go with it."""

    make: Callable[[], gym.Env]

    def __call__(self) -> gym.Env:
        return self.make()

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return _arrive, (self.make, _pickled_specs())


def _registry(module: str) -> dict[str, EnvSpec]:
    return getattr(importlib.import_module(module), _REGISTRIES[module], {})


def _pickled_specs() -> _PickledSpecs:
    specs = {}
    for module in _REGISTRIES.keys() & sys.modules.keys():
        for env_id, spec in _registry(module).items():
            # An env that cannot be pickled must not stop the others. If it is the one that was
            # asked for, the process reports its id as unknown.
            with contextlib.suppress(Exception):
                specs[module, env_id] = cloudpickle.dumps(_self_contained(spec))
    return specs


def _self_contained(spec: EnvSpec) -> EnvSpec:
    """Another process cannot import "__main__:Maze" from a notebook, so it is sent the class."""
    if isinstance(spec.entry_point, str) and spec.entry_point.startswith("__main__:"):
        creator = cast(EnvCreator, load_env_creator(spec.entry_point))
        return dataclasses.replace(spec, entry_point=creator)
    return spec


def _arrive(make: Callable[[], gym.Env], specs: _PickledSpecs) -> Callable[[], gym.Env]:
    """Runs in the new process, as it unpickles the function."""
    # A package such as ale_py registers its ids once more when it is imported here.
    warnings.filterwarnings("ignore", ".*Overriding environment")
    for (module, env_id), spec in specs.items():
        with contextlib.suppress(ImportError):  # again, this need not be the env that is wanted
            _registry(module)[env_id] = cloudpickle.loads(spec)
    return make
