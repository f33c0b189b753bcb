"""A run with `actors`: its Ray, and the envs that its actors make."""

import contextlib
import functools
import warnings
from collections.abc import Iterator
from typing import Any

from rainbow_keras.apex.connection import LOCAL, connected, require_ray
from rainbow_keras.experiments.recipe import Recipe

ACTOR_BYTES = 400e6  # TensorFlow, a small network and Ray, beyond what processes share


def require_usable(recipe: Recipe, address: str | None) -> None:
    if not recipe.actors:
        if address is not None:
            raise ValueError("--ray says where the actors run. Also give --actors N.")
        return
    require_ray()
    from rainbow_keras.memory.ram import available_bytes, readable

    if address in (None, LOCAL) and recipe.actors * ACTOR_BYTES > (free := available_bytes()):
        raise MemoryError(
            f"Each actor needs about {readable(ACTOR_BYTES)} of RAM, and {readable(free)} is "
            f"available. Use {int(free // ACTOR_BYTES)} actors at most, or a cluster with --ray."
        )


@contextlib.contextmanager
def remote_envs(recipe: Recipe, own: dict[str, Any], address: str | None) -> Iterator[Any]:
    from rainbow_keras.apex.loop import RemoteEnvs
    from rainbow_keras.experiments.running.building import agent_parts, new_env

    with connected(address or LOCAL, recipe.actors) as ray:
        if (nb_cpus := ray.cluster_resources().get("CPU", 0)) < recipe.actors:
            warnings.warn(
                f"Each actor takes one of Ray's CPUs, and the cluster has {nb_cpus:g} for "
                f"{recipe.actors}. The others wait until more join.",
                stacklevel=2,
            )
        open_env = functools.partial(new_env, recipe, own, recipe.nb_envs)
        yield RemoteEnvs(ray, recipe.actors, open_env, lambda: agent_parts(own).get("torso"))
