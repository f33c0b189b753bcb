"""Pictures of what an agent has learned. Each is written to a file, which a notebook shows."""

from rainbow_keras.pictures.film import film
from rainbow_keras.pictures.maps import value_map
from rainbow_keras.pictures.pendulum import pendulum_map
from rainbow_keras.pictures.priorities import priorities
from rainbow_keras.pictures.values import advantages, returns

__all__ = ["advantages", "film", "pendulum_map", "priorities", "returns", "value_map"]
