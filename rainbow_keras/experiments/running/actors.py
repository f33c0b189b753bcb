"""A run with `actors`: its Ray, and the envs that its actors make."""

import contextlib
import functools
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rainbow_keras.apex.connection import LOCAL, connected, require_ray
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.type_aliases import Settings

if TYPE_CHECKING:
    from rainbow_keras.apex.loop import RemoteEnvs

ACTOR_BYTES = 400e6  # TensorFlow, a small network and Ray, beyond what processes share


def require_usable(recipe: Recipe, address: str | None) -> None:
    """Raises if the recipe's actors cannot run at this Ray address."""
    if not recipe.actors:
        if address is not None:
            raise ValueError("--ray says where the actors run. Also give --actors N.")
        return
    require_ray()
    from rainbow_keras.memory.ram import available_bytes, readable

    free = available_bytes()
    if address in (None, LOCAL) and recipe.actors * ACTOR_BYTES > free:
        raise MemoryError(
            f"Each actor needs about {readable(ACTOR_BYTES)} of RAM, and {readable(free)} is "
            f"available. Use {int(free // ACTOR_BYTES)} actors at most, or a cluster with --ray."
        )


@contextlib.contextmanager
def remote_envs(recipe: Recipe, own: Settings, address: str | None) -> Iterator["RemoteEnvs"]:
    """Connects to Ray, and yields what `fit` takes in place of an env."""
    from rainbow_keras.apex.loop import RemoteEnvs
    from rainbow_keras.experiments.running.building import agent_parts, new_env

    with connected(address or LOCAL, recipe.actors) as ray:
        nb_cpus = ray.cluster_resources().get("CPU", 0)
        if nb_cpus < recipe.actors:
            warnings.warn(
                f"Each actor takes one of Ray's CPUs, and the cluster has {nb_cpus:g} for "
                f"{recipe.actors}. The others wait until more join.",
                stacklevel=2,
            )
        open_env = functools.partial(new_env, recipe, own, recipe.nb_envs)
        yield RemoteEnvs(ray, recipe.actors, open_env, lambda: agent_parts(own).get("torso"))
