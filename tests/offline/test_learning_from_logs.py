import copy
import json

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import shop
from toys import Counting, run_export, small_agent

from rainbow_keras import Dataset, RainbowAgent, cli
from rainbow_keras.offline.evidence import least_chance

SMALL = {"hidden_layers": [16], "dense_units": 16, "batch_size": 32}


@pytest.fixture(scope="module")
def data():
    return shop.dataset()


@pytest.fixture(scope="module")
def agent(data):
    agent = RainbowAgent.for_dataset(data, seed=0, **SMALL)
    agent.fit(data, 1_000, verbose=0)
    return agent


def test_it_improves_where_the_logs_show_how_and_keeps_to_them_elsewhere(agent):
    for x in np.linspace(0, 1, 11):
        assert (agent.act([x, "tried"]), agent.act([x, "fixed"])) == ("b", "c")
    values = agent.compute_q_values([agent.processor.process_observation([0.5, "fixed"])])
    assert values.max() == pytest.approx(-5, abs=0.3)


def test_a_row_may_come_by_name_and_a_bad_one_is_explained(agent):
    row = {"other": 1, "kind": "tried", "x": 0.5}
    assert agent.act(row) == agent.act(pd.Series(row)) == "b"
    for bad, message in [
        ({"x": 0.5}, "no 'kind'"),
        ([0.5, "fixd"], "never show kind='fixd'.*Did you mean 'fixed'"),
        ([np.nan, "fixed"], "'x' must be a number"),
        ([0.5], "a value for each of"),
    ]:
        with pytest.raises(ValueError, match=message):
            agent.act(bad)


def test_the_estimate_finds_the_true_values(agent, data, tmp_path):
    estimate = agent.estimate(data)
    assert (estimate.unit, estimate.nb_episodes, estimate.verdict) == ("per episode", 400, "better")
    assert estimate.logged_value == pytest.approx(shop.table().cost.mean())
    assert estimate.interval[0] < -3 < estimate.interval[1]
    assert estimate.value == pytest.approx(-3, abs=0.1)
    assert "the logs show only one action, mostly where kind=" in str(estimate)
    assert estimate.plot(tmp_path / "a.svg", axes=("x", 1)).path.stat().st_size > 1_000


def test_a_rule_is_judged_too_but_not_where_the_logs_are_thin(agent, data):
    worse = agent.estimate(data, rule=lambda row: "a" if row[1] == "tried" else "c")
    assert worse.value == pytest.approx(-3.5, abs=0.1)
    assert worse.verdict != "better"
    unknown = agent.estimate(data, rule=lambda row: "b")
    assert unknown.verdict == "cannot tell"
    assert unknown.thin_share == pytest.approx(0.5, abs=0.1)
    assert "takes 'b' where the logs hardly ever do" in str(unknown)


def test_names_and_held_out_episodes_are_saved_and_the_export_agrees(agent, data, tmp_path):
    agent.save(tmp_path / "agent", include_memory=False)
    loaded = RainbowAgent.load(tmp_path / "agent")
    assert loaded.act({"x": 0.5, "kind": "fixed"}) == "c"
    assert loaded._trainer.logs.learned == agent._trainer.logs.learned
    assert len(loaded._trainer.logs.learned) == 1_600
    agent.export(tmp_path / "agent.keras")
    window = [agent.processor.process_observation([0.5, "fixed"])]
    assert run_export(tmp_path / "agent.keras", window).argmax() == 2


def test_a_second_fit_stores_nothing_twice_and_other_columns_are_refused(agent, data):
    other = copy.deepcopy(agent)
    other._store_logs(data)
    assert other.memory.nb_added == 1_600
    swapped = Dataset.from_table(shop.table(), **shop.COLUMNS | {"observation": ["kind", "x"]})
    with pytest.raises(ValueError, match="in that order"):
        other.fit(swapped)


def test_logs_that_were_all_learned_from_give_no_estimate():
    data = shop.dataset(4)
    agent = RainbowAgent.for_dataset(data, seed=0, **SMALL)
    agent._store_logs(data)
    with pytest.raises(ValueError, match="learned from every episode"):
        agent.estimate(data)


def add_costly_episodes(agent, actions):
    rng = np.random.default_rng(0)
    for _ in range(30):
        agent.add_episode(rng.random((6, 3)), [actions] * 5, [-1.0] * 5)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"enable_c51": True, "v_min": -6, "v_max": 0, "memory_type": "per_proportional"},
        {"enable_recurrence": True, "recurrent_units": 8, "sequence_length": 8, "burn_in_steps": 0},
        {"nb_actions": None, "action_branches": (3, 3), "enable_quantiles": True},
    ],
)
def test_add_episode_takes_no_action_that_was_never_tried(changes):
    # All rewards are costs, so an action that keeps its first value of about 0 looks the best.
    logged = [1, 2] if "action_branches" in changes else 1
    agent = small_agent(learning_rate=0.01, target_model_update=20, **changes)
    add_costly_episodes(agent, logged)
    agent.fit(None, 250, verbose=0)
    for observation in np.random.default_rng(1).random((10, 3)):
        agent.reset_states()
        np.testing.assert_equal(agent.act(observation), logged)


def test_fit_without_an_env_after_the_agents_own_play_is_plain_q_learning():
    agent = small_agent()
    with pytest.warns(UserWarning, match="No update ran"):
        agent.fit(Counting(), 40, verbose=0)
    agent.add_episode(np.ones((3, 3)), [0, 0], [1, 1])
    agent.fit(None, 3, verbose=0)
    assert (agent.nb_updates, agent._teacher) == (3, None)


def test_a_larger_log_vouches_for_rarer_actions():
    assert least_chance([0, 100, 2_000, 10**6]).tolist() == [0.15, 0.15, 0.05, 0.01]


def test_a_delayed_cost_is_found_in_a_task_that_never_ends():
    # Action 1 earns 1 now, and costs 3 at the next step. The logs take it half of the time.
    actions = np.random.default_rng(0).integers(2, size=3_000)
    before = np.append(0, actions)
    rewards = actions - 3.0 * before[:-1]
    episode = (before, actions, rewards, False)
    data = Dataset.from_episodes([episode], observation_space=gym.spaces.Discrete(2))
    agent = RainbowAgent.for_dataset(data, seed=0, **SMALL)
    never, always = (agent.estimate(data, rule=lambda _, a=a: a) for a in (0, 1))
    assert (never.unit, never.verdict, always.verdict) == ("per step", "better", "worse")
    assert [never.value, always.value] == pytest.approx([0, -2], abs=0.2)


def test_the_command_leaves_a_run_folder_and_evaluates_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shop.table(300).to_csv("log.csv", index=False)
    train = "train rainbow --data log.csv --out run --steps 20 --set jit_compile=false"
    assert cli.main(train.split()) != 0
    assert "Add --observation and --action and --reward" in capsys.readouterr().err
    columns = " --observation x kind --action job --reward cost --terminated end"
    assert cli.main((train + columns).split()) == 0
    saved = json.loads((tmp_path / "run" / "summary.json").read_text())["estimate"]
    assert saved["report"] in capsys.readouterr().out
    assert (tmp_path / "run" / "departures.png").exists()
    monkeypatch.chdir(tmp_path / "run")
    assert cli.main(["evaluate", ".", "--data", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == saved
    assert cli.main(["resume", "."]) != 0
    assert "learned from logs" in capsys.readouterr().err
