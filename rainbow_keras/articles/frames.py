"""Turning the Breakout article's frames into those that an agent saw on `AtariEnvs`.

The article crops the screen to the playfield, and picks 84 of its lines each way. `AtariEnvs`
shrinks the whole screen by averaging, and crops afterwards.
"""

import numpy as np

from rainbow_keras.envs.atari import SCREEN
from rainbow_keras.envs.game_wrapper import PLAYFIELD

FRAME_SHAPE = (84, 84)  # the article's


class FrameConverter:
    """Both steps are linear, so one matrix converts the rows, and another the columns.

    Args:
        frame_size: the switch of `AtariEnvs`: the height and width of the shrunken screen.
        crop: the switch of `AtariEnvs`: the top, bottom, left and right that are kept of it.
    """

    def __init__(self, frame_size: list[int], crop: list[int] | None) -> None:
        height, width = frame_size
        top, bottom, left, right = crop or (0, height, 0, width)
        rows = _resizing_matrix(FRAME_SHAPE[0], PLAYFIELD, SCREEN[0], height)
        columns = _resizing_matrix(FRAME_SHAPE[1], slice(0, SCREEN[1]), SCREEN[1], width)
        self._rows = rows[top:bottom]
        self._columns = columns[left:right]

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        resized = self._rows @ frames @ self._columns.T
        return resized.round().astype(np.uint8)


def _resizing_matrix(frame_size: int, kept: slice, screen_size: int, new_size: int) -> np.ndarray:
    """For one axis: puts the frame back on a black screen, and shrinks that to `new_size` lines."""
    picked = kept.start + np.arange(frame_size) * (kept.stop - kept.start) // frame_size
    screen_lines = np.arange(picked[0], picked[-1] + 1)
    # A line of the screen that was not picked is filled with the next one that was.
    frame_lines = picked.searchsorted(screen_lines)
    to_screen = np.zeros((screen_size, frame_size))
    to_screen[screen_lines, frame_lines] = 1

    # Split into `new_size` slivers each, the screen's lines divide evenly among the new ones.
    slivers = to_screen.repeat(new_size, axis=0)
    return slivers.reshape(new_size, screen_size, frame_size).mean(axis=1)
