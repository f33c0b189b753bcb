"""Each planted bug gets its own finding and no other, and a healthy run gets none."""

import gc
import itertools
import json
import warnings
import weakref
from types import SimpleNamespace

import bugs
import gymnasium as gym
import keras
import numpy as np
import pytest
from runs import QUICK
from toys import ROOT, same_weights

from rainbow_keras import LearningWarning, RainbowAgent, cli, experiments
from rainbow_keras.diagnosis import CHECKS, diagnose
from rainbow_keras.diagnosis.evidence import Evidence
from rainbow_keras.diagnosis.record import Record
from rainbow_keras.diagnosis.relus import probing_model
from rainbow_keras.episodes import Step
from rainbow_keras.settings import Config

# The checks on scripted play, with no network

NO_MEMORY = SimpleNamespace(append=lambda step: None, close=lambda: None)
UNASKABLE_NETWORK = SimpleNamespace(feeder=SimpleNamespace(has_hook=True))
NB_STEPS = 6_000
NB_RANDOM_STEPS = 1_000


def played(env, policy=None, random_after=np.inf, epsilon=0.02, nb_steps=NB_STEPS, **settings):
    """The evidence of random play, and then of `policy(env)`, as if it had been learned."""
    rng = np.random.default_rng(10**6)  # unlike any episode's seed
    record = Record()
    log = {"episode_reward": [], "nb_episode_steps": [], "nb_steps": []}
    while record.nb_steps < nb_steps:
        writer = record.wrap(NO_MEMORY, Step(env.reset(seed=record.nb_steps)[0]))
        rewards = []
        is_over = False
        while not is_over and record.nb_steps < nb_steps:
            is_skilled = policy and NB_RANDOM_STEPS <= record.nb_steps < random_after
            is_greedy = is_skilled and rng.random() > epsilon
            action = int(policy(env) if is_greedy else rng.integers(env.action_space.n))
            step = Step(*env.step(action), action=action)
            writer.append(step._replace(discount=float(not step.terminated)))
            rewards.append(step.reward)
            is_over = step.is_last
        writer.close()
        if is_over:
            log["episode_reward"].append(sum(rewards))
            log["nb_episode_steps"].append(len(rewards))
            log["nb_steps"].append(record.nb_steps)
    config = Config(nb_actions=env.action_space.n, **settings)
    return Evidence(
        record, log, config, UNASKABLE_NETWORK, nb_steps, 1_000, NB_RANDOM_STEPS, epsilon
    )


def to_the_goal(env):
    return env.goal > 0


def to_the_centre(env):
    return env.place < 0


def to_the_right(env):
    return 1


def best_arm(env):
    return env.best


def balance(env):
    _, _, angle, angular_velocity = env.unwrapped.state
    return angle + angular_velocity > 0


def cart_pole():
    return gym.make("CartPole-v1", max_episode_steps=60)


@pytest.mark.parametrize(
    ("make", "name", "words"),
    [
        (bugs.Unpaid, "no_reward", "Every reward in 6,000 steps was 0"),
        (bugs.Flat, "constant_reward", "Every reward was -1 and every episode took 30 steps"),
        (bugs.Frozen, "constant_observation", "never changed"),
        (bugs.FrozenDrift, "constant_observation", "never changed"),
        (bugs.Timed, "time_limit", "lasted 30 steps"),
        (bugs.FleetingGoal, "needs_memory", "enable_recurrence"),
        (bugs.HiddenGoal, "no_progress", "such as the goal"),
        (lambda: bugs.Endless(lag=None), "no_progress", "nb_max_episode_steps"),
        (lambda: bugs.Endless(lag=1), "needs_memory", "enable_recurrence"),
        (
            lambda: gym.wrappers.TransformReward(bugs.Endless(), lambda reward: 0.0),
            "no_reward",
            "No episode ever ended",
        ),
    ],
)
def test_a_bug_in_an_env_gets_its_finding_and_no_other(make, name, words):
    found = diagnose(played(make()))
    assert list(found) == [name] and words in found[name]


@pytest.mark.parametrize(
    ("make", "policy"),
    [
        (bugs.Corridor, to_the_goal),
        (bugs.Drift, to_the_centre),
        (bugs.WithClock, to_the_centre),
        (bugs.WithDial, to_the_centre),
        (bugs.Curriculum, to_the_right),
        (bugs.Endless, lambda env: env.cues[0]),
        (bugs.Jams, lambda env: 1 - env.jammed),
    ],
)
def test_a_healthy_run_gets_no_finding(make, policy):
    assert not diagnose(played(make(), policy))


@pytest.mark.parametrize(
    ("settings", "needs_memory"), [({}, True), ({"window_length": 2}, False), ({"gamma": 0}, False)]
)
def test_a_hidden_speed_needs_a_window_unless_the_future_does_not_count(settings, needs_memory):
    held_actions = iter(np.repeat(np.random.default_rng(0).integers(2, size=NB_STEPS), 12))
    run = played(bugs.without_velocities(), lambda env: next(held_actions), **settings)
    assert ("needs_memory" in diagnose(run)) == needs_memory


@pytest.mark.parametrize("gamma", [0, 0.99])
@pytest.mark.parametrize("terminates", [False, True])
@pytest.mark.parametrize(("nb_pulls", "nb_contexts"), [(1, 1), (1, 2), (20, 1), (20, 2), (None, 1)])
def test_a_bandit_gets_no_finding(nb_pulls, nb_contexts, terminates, gamma):
    bandit = bugs.Bandit(nb_pulls, nb_contexts, terminates)
    assert not diagnose(played(bandit, best_arm, gamma=gamma, nb_steps=4_000))


def test_with_a_gamma_of_0_what_follows_a_step_does_not_matter():
    assert not diagnose(played(bugs.Timed(), to_the_centre, gamma=0))


@pytest.mark.parametrize("harder", ["goal", "start", "cost", "slip", "limit"])
def test_a_curriculum_that_gets_harder_gets_no_finding(harder):
    run = played(bugs.Curriculum(harder, easy_steps=4_000), to_the_right)
    assert np.mean(run.log["episode_reward"][-30:]) < 0.3  # it was 0.8
    assert not diagnose(run)


@pytest.mark.parametrize(("name", "value"), [("x_threshold", 0.06), ("gravity", 200)])
def test_a_curriculum_on_real_numbers_gets_no_finding(name, value):
    steps = itertools.count()

    def balance_and_get_harder(env):
        if next(steps) == 3_000:
            setattr(env.unwrapped, name, value)
        return balance(env)

    run = played(gym.make("CartPole-v1", max_episode_steps=100), balance_and_get_harder)
    assert np.mean(run.log["episode_reward"][-10:]) < 70  # it was 100
    assert not diagnose(run)


def test_a_curriculum_that_gets_harder_little_by_little_gets_no_finding():
    assert not diagnose(played(bugs.RecedingGoal(), to_the_right, nb_steps=12_000))


@pytest.mark.parametrize(
    ("make", "policy"),
    [
        (bugs.Corridor, to_the_goal),
        (bugs.Drift, to_the_centre),
        (cart_pole, balance),
        (bugs.Endless, lambda env: env.cues[0]),
    ],
)
def test_a_skill_that_is_lost_on_an_unchanged_task_is_a_collapse(make, policy):
    assert list(diagnose(played(make(), policy, random_after=4_000))) == ["collapse"]


def test_the_last_steps_of_an_endless_task_are_kept():
    run = played(bugs.Endless(), nb_steps=20_000)
    assert run.steps.time[-1] == 19_999 and len(run.steps) == 16_000


def test_repeating_an_action_that_does_nothing_is_found_with_its_fix():
    found = diagnose(played(bugs.Jams(), lambda env: 0, epsilon=0.05))
    assert list(found) == ["useless_action"] and "action_mask" in found["useless_action"]


def test_staying_is_right_where_it_pays_best():
    env = gym.wrappers.TransformReward(bugs.Jams(), lambda reward: -reward)
    assert not diagnose(played(env, lambda env: env.unwrapped.jammed, epsilon=0.05))


def test_games_against_itself_have_no_score_to_judge():
    run = played(bugs.HiddenGoal())
    run.log["episode_reward"] = [np.nan] * len(run.log["nb_steps"])
    assert not diagnose(run)


def test_an_expert_who_always_gets_the_same_is_left_alone():
    run = played(bugs.Flat())
    run.nb_random_steps = None
    assert not diagnose(run)


def test_the_probe_reads_nested_relus_and_leaves_the_layers_as_they_are():
    ones = keras.initializers.Ones()
    inner = keras.Sequential([keras.Input((2,)), keras.layers.Dense(3, "relu", False, ones)])
    no_relu = keras.Sequential([keras.Input((3,)), keras.layers.Rescaling(-1)])
    inputs = {"x": keras.Input((2,), name="x"), "y": keras.Input((3,), name="y")}
    outputs = keras.layers.ReLU()(no_relu(inner(inputs["x"]))) + inputs["y"]
    model = keras.Model(inputs, outputs)
    config = model.to_json()
    relus = probing_model(model)({"x": np.array([[1.0, 2.0]]), "y": np.ones((1, 3))})["relus"]
    assert [np.array(each).tolist() for each in relus] == [[[3, 3, 3]], [[0, 0, 0]]]
    assert model.to_json() == config


# The whole of `fit`

# Small, and with enough updates to be judged. One shape is compiled once for all of them.
SMALL = {"hidden_layers": [32], "dense_units": 16, "batch_size": 32, "enable_c51": False}
SMALL |= {"nb_steps_warmup": 600, "train_interval": 4, "target_model_update": 100, "gamma": 0.9}


def sixteen(make):
    return gym.vector.SyncVectorEnv([make] * 16, autoreset_mode="SameStep")


def small_agent(envs, **changes):
    return RainbowAgent.for_env(envs, **SMALL | {"seed": 0} | changes)


def fit(agent, envs, nb_steps):
    """Returns the findings, after checking that each was a warning that points at the caller."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = agent.fit(envs, nb_steps, verbose=0).findings
    ours = [each for each in caught if each.category is LearningWarning]
    assert [(str(each.message), each.filename) for each in ours] == [
        (text, __file__) for text in found.values()
    ]
    return found


def findings(make, nb_steps=4_400, **changes):
    envs = sixteen(make)
    return fit(small_agent(envs, **changes), envs, nb_steps)


def test_short_fits_on_one_env_are_judged_together():
    envs = sixteen(bugs.Unpaid)
    agent = small_agent(envs)
    assert [list(fit(agent, envs, 1_400)) for _ in range(3)] == [[], [], ["no_reward"]]


def test_a_long_fit_after_a_short_one_and_a_load_gets_the_cause(tmp_path):
    agent = small_agent(sixteen(bugs.HiddenGoal))
    assert not fit(agent, sixteen(bugs.HiddenGoal), 1_200)
    agent.save(tmp_path / "agent")
    loaded = RainbowAgent.load(tmp_path / "agent")
    assert list(fit(loaded, sixteen(bugs.HiddenGoal), 4_400)) == ["no_progress"]


def test_a_run_that_may_be_resumed_does_not_keep_its_agent_alive():
    envs = sixteen(bugs.Corridor)
    agent = small_agent(envs)
    fit(agent, envs, 32)
    trainer = weakref.ref(agent._trainer)
    del agent
    gc.collect()
    assert trainer() is None


def test_an_agent_that_fails_at_an_endless_task_gets_the_cause():
    # So few scores get the benefit of the doubt, and some seeds seem to gain by luck.
    assert list(findings(lambda: bugs.Endless(lag=None), seed=1)) == ["no_progress"]


def test_an_agent_that_gets_stuck_gets_the_cause():
    assert list(findings(bugs.Jams, learning_rate=1e-5, final_epsilon=0.02)) == ["useless_action"]


@pytest.mark.parametrize(
    ("make", "changes"),
    [
        pytest.param(lambda: bugs.Curriculum("goal"), {}, marks=pytest.mark.slow),
        (lambda: bugs.Bandit(nb_contexts=1), {}),
        pytest.param(
            lambda: bugs.Bandit(10, terminates=True), {"gamma": 0}, marks=pytest.mark.slow
        ),
    ],
)
def test_a_healthy_agent_gets_no_finding(make, changes):
    assert not findings(make, **changes)


def test_a_dead_layer_in_a_model_of_ones_own_is_found():
    dead = keras.layers.Dense(64, bias_initializer=keras.initializers.Constant(-50))
    torso = keras.Sequential(
        [keras.Input((1, 2)), keras.layers.Flatten(), dead, keras.layers.ReLU()]
    )
    found = findings(
        bugs.Corridor, torso=torso, hidden_layers=[], train_interval=16, nb_steps=4_800
    )
    assert list(found) == ["dead_units"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["lstm", "iqn", "munchausen"])
def test_any_network_can_be_asked_and_raises_no_alarm(kind):
    inner = keras.layers.TimeDistributed(keras.layers.Dense(8, "relu"))
    torso = keras.Sequential([keras.Input((2, 2)), inner, keras.layers.LSTM(16, "relu")])
    changes = {"torso": torso, "window_length": 2} if kind == "lstm" else {f"enable_{kind}": True}
    assert not findings(bugs.Corridor, **changes)


def test_values_that_cannot_keep_up_are_found():
    found = findings(
        lambda: gym.wrappers.TransformReward(bugs.Drift(), lambda r: 9 + r),
        gamma=0.99,
        target_model_update=10_000,
    )
    assert list(found) == ["wrong_values"]


@pytest.mark.slow
def test_the_diagnosis_leaves_the_course_of_training_unchanged(monkeypatch):
    def trained():
        agent = RainbowAgent.for_env(envs, **SMALL, seed=0, enable_noisynet=True)
        for nb_steps in (4_400, 200):
            agent.fit(envs, nb_steps, verbose=0)
        return agent.model

    envs = sixteen(bugs.Drift)
    diagnosed = trained()
    monkeypatch.setattr("rainbow_keras.diagnosis.CHECKS", [])
    assert same_weights(diagnosed, trained())


def test_the_command_prints_and_keeps_the_findings_and_random_plays_score(tmp_path, capsys):
    sets = [f"--set={key}={value}" for key, value in (SMALL | {"nb_envs": 16}).items()]
    command = ["train", "rainbow", "--env=bugs:Unpaid-v0", "--steps=4400", f"--out={tmp_path}"]
    assert cli.main([*command, *sets, "--set=test_episodes=2"]) == 0
    summary, printed = json.loads((tmp_path / "summary.json").read_text()), capsys.readouterr()
    assert f"warning: {summary['findings']['no_reward']}" in printed.err
    assert "Random play: 0.0" in printed.out


def test_any_envs_plot_has_a_line_for_random_play(tmp_path):
    env = "bugs:Corridor-v0"
    changes = QUICK | {"test_episodes": 20, "train_interval": 500}
    random = experiments.train("dqn", tmp_path, env=env, steps=2_000, verbose=0, **changes)[
        "random_play"
    ]
    # Each end is as likely as the other, and a walk takes 9 steps on average.
    assert abs(random["score"]) < 0.7 and 5 < random["episodes"] < 20
    experiments.plot(tmp_path, tmp_path / "plot.svg")
    assert "random policy (" in (tmp_path / "plot.svg").read_text("utf-8")


def test_an_error_about_a_nan_names_the_entry():
    agent = RainbowAgent(input_shape=(2, 3), nb_actions=2)
    with pytest.raises(ValueError, match=r"entry \[1, 0\] is nan, and 1 more"):
        agent.act(np.array([[0, 0, 0], [np.nan, 0, np.inf]]))


def test_the_page_explains_every_finding():
    page = (ROOT / "docs" / "not-learning.md").read_text("utf-8")
    assert all(f"`{name}`" in page for group in CHECKS for name in group)
