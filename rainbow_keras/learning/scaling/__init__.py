"""Rewards of any size. A head reads its outputs by a scale, and the learner's scaler moves that."""

from rainbow_keras.learning.scaling.scaler import AdaptiveScaler, Scaler
from rainbow_keras.learning.scaling.scales import AdaptiveScale, Scale
from rainbow_keras.settings import Config
from rainbow_keras.settings.groups import HeadSettings

__all__ = ["Scale", "Scaler", "make_scale", "make_scaler"]


def make_scale(settings: HeadSettings) -> Scale:
    return AdaptiveScale(settings) if settings.scale_returns else Scale(settings)


def make_scaler(online: Scale, target: Scale, config: Config) -> Scaler:
    if isinstance(online, AdaptiveScale) and isinstance(target, AdaptiveScale):
        return AdaptiveScaler(online, target, config)
    return Scaler(config)
