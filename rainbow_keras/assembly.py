"""From the constructor's arguments to the parts of an agent."""

import dataclasses
from typing import Any

import keras

from rainbow_keras.config import Config
from rainbow_keras.envs import spaces
from rainbow_keras.envs.processors import overrides
from rainbow_keras.learning.feeding import Feeder, check_q_output, with_inputs
from rainbow_keras.learning.learner import Learner
from rainbow_keras.learning.networks import Builder
from rainbow_keras.observations import Codec, Field
from rainbow_keras.policies import (
    EpsGreedyQPolicy,
    ExponentialEpsilon,
    GreedyQPolicy,
    LinearAnnealedPolicy,
    Policy,
    ScheduledEpsilon,
)
from rainbow_keras.seeding import generator


def read_fields(observation_space: Any) -> list[Field]:
    """From a Gymnasium space, or from the list that `get_config` gives for one."""
    if observation_space is None:
        return []
    if isinstance(observation_space, list):
        return [Field.from_json(field) for field in observation_space]
    return spaces.fields_of(observation_space)


def make_codec(config: Config, fields: list[Field], processor: Any) -> Codec:
    if config.input_shape is not None:
        fields = fields or [Field((), config.input_shape)]
        if [field.shape for field in fields] != [config.input_shape]:
            raise ValueError(
                f"input_shape={config.input_shape} contradicts observation_space. Give only one."
            )
    if config.enable_image_layer:
        fields = [_as_image(field) for field in fields]
        if not any(field.image for field in fields):
            raise ValueError(
                "enable_image_layer needs an input_shape of (height, width) or (height, width, "
                f"channels); got {[field.shape for field in fields] or None}."
            )
    # process_state_batch must get back exactly what process_observation gave.
    return Codec(fields, keep_floats=overrides(processor, "process_state_batch"))


def make_learner(
    config: Config,
    codec: Codec,
    processor: Any,
    model: keras.Model | None,
    torso: keras.Model | None,
) -> Learner:
    hook = processor.process_state_batch if overrides(processor, "process_state_batch") else None
    builder = Builder(config, generator(config.seed, "weights"))
    if model is not None and torso is not None:
        raise ValueError("Pass model= (a whole Q-network) or torso= (under our head), not both.")
    if model is not None:
        if config.enable_noisynet or config.distribution_size:
            raise ValueError(
                "enable_noisynet, enable_c51 and enable_quantiles need our head. Leave the output "
                "layer off your model, and pass it as torso= in place of model=."
            )
        network = with_inputs(model, codec, config.window_length, hook)
        check_q_output(network, config.nb_actions, config.window_length)
        if config.enable_dueling_network:
            network = builder.dueling_in_place_of_last_layer(network)
    elif torso is not None:
        network = builder.on_torso(with_inputs(torso, codec, config.window_length, hook))
    elif codec.fields:
        network = builder.built_in(codec.fields)
    else:
        raise TypeError("input_shape is required. RainbowAgent.for_env(env) reads it from an env.")
    feeder = Feeder(network, codec, hook)
    if codec.is_settled or (codec.fields and hook is None):
        feeder.check(codec, config.window_length)
    return Learner(config, network, feeder)


def default_policy(config: Config) -> Policy:
    if config.enable_noisynet:
        return GreedyQPolicy()  # the noise explores
    if config.epsilon_schedule is not None:
        return ScheduledEpsilon(config.epsilon_schedule)
    start, end = config.initial_epsilon, config.final_epsilon
    if config.epsilon_decay == "exponential":
        return ExponentialEpsilon(start, end, config.exploration_steps)
    return LinearAnnealedPolicy(
        EpsGreedyQPolicy(), "eps", start, end, 0.0, config.exploration_steps
    )


def _as_image(field: Field) -> Field:
    alone = not field.path and len(field.shape) in (2, 3) and not field.categories
    if not (alone or field.looks_like_image):
        return field
    return dataclasses.replace(field, image=True, unit_range=alone and field.dtype is None)
