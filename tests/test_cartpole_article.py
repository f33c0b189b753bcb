"""The settings that the CartPole PER article needs, and its preset."""

import csv
import math

import numpy as np
import pytest
from toys import Counting, everything_in, same_weights, small_agent

from rainbow_keras import RainbowAgent, experiments
from rainbow_keras.callbacks import StopAfterEpisodes
from rainbow_keras.envs.cartpole import CartPoleProcessor
from rainbow_keras.memory import PERGreedyMemory, PERProportionalMemory, PERRankBaseMemory


def test_exponential_epsilon(tmp_path):
    settings = {"initial_epsilon": 0.9, "final_epsilon": 0.05, "exploration_steps": 200}
    small_agent(epsilon_decay="exponential", **settings).save(tmp_path / "agent")
    agent = RainbowAgent.load(tmp_path / "agent")
    for agent.step, expected in [(0, 0.9), (200, 0.05 + 0.85 / math.e), (10**6, 0.05)]:
        assert agent.epsilon == pytest.approx(expected)


def test_target_copies_count_finished_episodes_across_fits_and_checkpoints(tmp_path):
    agent = small_agent(nb_steps_warmup=0, target_model_update=3, target_update_unit="episodes")
    copied = []
    for _ in range(7):
        agent.fit(Counting([10]), 2, verbose=0) if agent.nb_updates else None  # a cut episode
        agent.fit(Counting([10]), 99, callbacks=[StopAfterEpisodes(1)], verbose=0)
        copied.append(same_weights(agent.model, agent.target_model))
        if len(copied) == 2:
            agent.save(tmp_path / "agent")
            agent = RainbowAgent.load(tmp_path / "agent")
    assert copied == [False, False, True, False, False, True, False]


@pytest.mark.parametrize("kind", [PERGreedyMemory, PERProportionalMemory, PERRankBaseMemory])
@pytest.mark.parametrize(("rule", "expected"), [("max_ever", 9.0001), ("max_stored", 0.5001)])
def test_a_new_transitions_priority(kind, rule, expected):
    memory = kind(5, new_priority=rule)
    for _ in range(2):
        memory.add([0.0], 0, 0, [0.0], 1)
    assert memory.priorities.tolist() == [1, 1]
    for errors in ([9, 2], [0.1, 0.5]):
        memory.update(everything_in(memory), errors)
    twin = kind(5, new_priority=rule)
    twin.set_state(memory.get_state())
    for each in (memory, twin):
        each.add([0.0], 0, 0, [0.0], 1)
        assert each.priorities[2] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (
            {"target_update_unit": "episodes", "target_model_update": 0.1},
            "whole number of episodes",
        ),
        ({"epsilon_decay": "exponential", "epsilon_schedule": [[0, 1]]}, "one of them"),
        ({"memory_type": "td_error", "per_eviction": "lowest"}, "needs memory_type"),
    ],
)
def test_contradictions_are_refused(settings, words):
    with pytest.raises(ValueError, match=words):
        small_agent(**settings)


def test_only_an_early_fall_is_punished():
    infos = [{}, {"episode": {"l": 194}}, {"episode": {"l": 195}}]
    assert [CartPoleProcessor().process_step(0, 1, bool(i), i)[1] for i in infos] == [1, -1, 1]


@pytest.mark.parametrize("nb_envs", [1, 2])
def test_the_preset_stops_after_its_episodes_even_when_resumed(tmp_path, nb_envs):
    changes = {"episodes": 12, "test_episodes": 0, "jit_compile": False, "nb_envs": nb_envs}
    first = experiments.train("cartpole-per", tmp_path, steps=80, verbose=0, **changes)
    assert first["episodes"] < 12
    summary = experiments.resume(tmp_path, steps=5_000, verbose=0)
    assert summary["episodes"] == 12
    assert experiments.resume(tmp_path, verbose=0) == summary
    with pytest.raises(ValueError, match="has played its 12 episodes"):
        experiments.resume(tmp_path, steps=9_000)

    with (tmp_path / "episodes.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {float(row["episode_score"]) - float(row["episode_reward"]) for row in rows} == {2}
    usage = experiments.load_agent(tmp_path, include_memory=True).memory.usage()
    assert summary["replay"]["mean_replays"] == np.mean(usage.stored_replays) > 20
    assert (tmp_path / "replay.png").exists()
