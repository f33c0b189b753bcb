"""The Rainbow article's view of Pendulum: five torques, scaled rewards and an optional picture."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from rl.core import Processor

from rainbow_keras.checks import OneOf, Whole, flag

TORQUES = (-2.0, -1.0, 0.0, 1.0, 2.0)
_HUB_GREY = 76  # the article's red hub, in greyscale


class PendulumProcessorForDQN(Processor):
    """Fits `Pendulum-v1` to DQN.

    Args:
        enable_image: observe a grey drawing with values in [0, 1], not (cos, sin, velocity).
            One drawing shows no velocity, so use a `window_length` of 2 or more.
        image_size: the drawing's side, in pixels.

    While `mode` is "train", rewards from -16.5 to 0 are mapped to -0.5 to 1, so a 200-step episode
    sums to 200 + raw / 11. With `mode = "test"` they pass unchanged.
    """

    nb_actions = len(TORQUES)

    def __init__(self, enable_image: bool = False, image_size: int = 84) -> None:
        self.enable_image = flag("enable_image", enable_image)
        self.image_size = Whole(8)("image_size", image_size)
        self.mode = "train"

    @property
    def mode(self) -> str:
        return self._mode

    @mode.setter
    def mode(self, mode: str) -> None:
        self._mode = OneOf(("train", "test"))("mode", mode)

    def process_observation(self, observation: np.ndarray) -> np.ndarray:
        return self._draw(observation[0], observation[1]) if self.enable_image else observation

    def process_action(self, action: int) -> list[float]:
        return [TORQUES[action]]

    def process_reward(self, reward: float) -> float:
        return reward if self._mode == "test" else 1 + reward / 11

    def get_config(self) -> dict[str, Any]:
        return {"enable_image": self.enable_image, "image_size": self.image_size, "mode": self.mode}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "PendulumProcessorForDQN":
        processor = cls(config["enable_image"], config["image_size"])
        processor.mode = config["mode"]
        return processor

    def _draw(self, cos: float, sin: float) -> np.ndarray:
        size = self.image_size
        centre, rod, hub = size / 2, size * 3 / 8, size / 32
        picture = Image.new("L", (size, size), 255)
        pen = ImageDraw.Draw(picture)
        pen.line([(centre - rod * float(sin), centre - rod * float(cos)), (centre, centre)], 0)
        pen.ellipse([centre - hub, centre - hub, centre + hub, centre + hub], _HUB_GREY, outline=0)
        return np.asarray(picture) / 255
