"""The Rainbow article's view of Pendulum: five torques, scaled rewards and an optional picture."""

import numpy as np
from PIL import Image, ImageDraw
from rl.core import Processor

from rainbow_keras.checks import OneOf, Whole, flag
from rainbow_keras.type_aliases import Json

TORQUES = (-2.0, -1.0, 0.0, 1.0, 2.0)
REWARD_SCALE = 11  # The article pays 1 + reward / 11.
_HUB_GREY = 76  # the article's red hub, in greyscale


class PendulumProcessorForDQN(Processor):
    """Fits `Pendulum-v1` to DQN, as the Rainbow article does.

    While `mode` is "train", rewards from -16.5 to 0 are mapped to -0.5 to 1, so a 200-step episode
    sums to 200 + raw / 11. With `mode = "test"` they pass unchanged.

    Args:
        enable_image: observe a grey drawing with values in [0, 1], not (cos, sin, velocity).
            One drawing shows no velocity, so use a `window_length` of 2 or more.
        image_size: the drawing's side, in pixels.

    Example:
        agent = RainbowAgent.for_env(make_env("Pendulum-v1"), processor=PendulumProcessorForDQN())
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
        if self.enable_image:
            return self._draw(cos=float(observation[0]), sin=float(observation[1]))
        return observation

    def process_action(self, action: int) -> list[float]:
        return [TORQUES[action]]

    def process_reward(self, reward: float) -> float:
        return reward if self._mode == "test" else 1 + reward / REWARD_SCALE

    def get_config(self) -> Json:
        return {"enable_image": self.enable_image, "image_size": self.image_size, "mode": self.mode}

    @classmethod
    def from_config(cls, config: Json) -> "PendulumProcessorForDQN":
        processor = cls(config["enable_image"], config["image_size"])
        processor.mode = config["mode"]
        return processor

    def _draw(self, cos: float, sin: float) -> np.ndarray:
        """A black rod on a grey hub, on white."""
        size = self.image_size
        centre = size / 2
        rod_length = size * 3 / 8
        hub_radius = size / 32
        tip = (centre - rod_length * sin, centre - rod_length * cos)
        hub_box = [centre - hub_radius] * 2 + [centre + hub_radius] * 2  # left, top, right, bottom
        picture = Image.new("L", (size, size), 255)
        pen = ImageDraw.Draw(picture)
        pen.line([tip, (centre, centre)], fill=0)
        pen.ellipse(hub_box, fill=_HUB_GREY, outline=0)
        return np.asarray(picture) / 255
