"""Which of Rainbow's seven components a preset has. They are read from its settings."""

from rainbow_keras.defaults import rainbow_before
from rainbow_keras.experiments.presets.schema import Preset
from rainbow_keras.settings import Config


def components(preset: Preset) -> dict[str, bool]:
    """DQN and its six extensions, each with whether the preset has it."""
    config = _config(preset)
    return {
        "DQN": True,
        "Double DQN": config.enable_double_dqn,
        "prioritized replay": config.memory_type != "replay",
        "dueling": config.enable_dueling_network,
        "multi-step": config.multireward_steps != 1,
        "C51": config.enable_c51,
        "noisy nets": config.enable_noisynet,
    }


def describe_components(preset: Preset) -> str:
    """A sentence such as "Has DQN, dueling; lacks C51, noisy nets."."""
    found = components(preset)
    present = [name for name, is_on in found.items() if is_on]
    absent = [name for name, is_on in found.items() if not is_on]
    if not absent:
        return "Has all seven of Rainbow's components."
    return f"Has {', '.join(present)}; lacks {', '.join(absent)}."


def _config(preset: Preset) -> Config:
    defaults = {} if preset.env else rainbow_before(preset.settings)
    return Config.from_settings({"nb_actions": 1} | defaults | preset.settings)
