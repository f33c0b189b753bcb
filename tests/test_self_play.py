"""Two players who take turns."""

import gymnasium as gym
import numpy as np
import pytest
from games import Sticks, minimax, perfect
from toys import Counting, Sampled, everything_in, play

from rainbow_keras import RainbowAgent, cli, experiments, make_env
from rainbow_keras.callbacks import Evaluation, StopWhenSolved
from rainbow_keras.callbacks.strength_log import StrengthLog
from rainbow_keras.envs.adapters import as_env
from rainbow_keras.formats import strength_log

QUICK = {"nb_steps_warmup": 0, "batch_size": 8, "jit_compile": False, "seed": 0}
TIC_TAC_TOE = "pettingzoo:classic/tictactoe-v3"
slow = pytest.mark.slow


def new_agent(env=None, **changes):
    return RainbowAgent.for_env(env or Sticks(), enable_self_play=True, **QUICK | changes)


def match(agent, opponent, env=None, nb_games=8, nb_opening_moves=0, **arguments):
    arguments |= {"opponent": opponent, "nb_opening_moves": nb_opening_moves}
    return agent.test(env or Sticks(), nb_games, visualize=False, verbose=0, **arguments)


def test_a_return_changes_its_sign_with_the_player():
    agent = new_agent(gamma=0.5, cut_at_exploration=False)
    agent.add_episode([7, 5, 4, 3, 2], [1, 0, 0, 0], [1, 2, 4, 8], False, players="aabab")
    batch = everything_in(agent.memory)
    assert batch.rewards.tolist() == [1 + 1 - 1, 2 - 2 + 2, 4 - 4, 8]
    assert batch.discounts.tolist() == [0.125, -0.125, 0.25, -0.5]


@pytest.mark.parametrize(
    "head",
    [
        {},
        pytest.param({"enable_c51": False, "memory_type": "per_proportional"}, marks=slow),
        pytest.param({"enable_quantiles": True}, marks=slow),
    ],
)
def test_it_learns_the_values_that_minimax_gives(head):
    envs = make_env("Sticks-v0", 8)
    agent = RainbowAgent.for_env(
        envs, enable_self_play=True, seed=0, target_model_update=200, **head
    )
    log = agent.fit(envs, 7_000, verbose=0).history
    assert np.isnan(log["episode_score"]).all()
    for left in range(1, 10):
        true = minimax(left, agent.gamma)
        np.testing.assert_allclose(agent.compute_q_values([left])[:left], true, atol=0.12)


class FromEight(Sticks):
    """The first player wins by taking three, and then one."""

    def reset(self, *, seed=None, options=None):
        self.left, self.player = 8, "a"
        return 8, self.info()


@pytest.mark.parametrize("nb_envs", [1, 3])
def test_a_match_counts_each_side_apart(nb_envs):
    agent = new_agent()
    agent.test_policy.select_action = lambda q_values: 0  # always takes one
    env = gym.vector.SyncVectorEnv([FromEight] * nb_envs) if nb_envs > 1 else FromEight()
    lost = {"wins": 0, "draws": 0, "losses": 4}
    assert match(agent, perfect, env).strength == {"first": lost, "second": lost}
    # Both take one: 7, 6, 5 and again 4, 3, 2, 1, 0. The first player takes the last.
    test = match(agent, lambda left, mask: 0, env, 3)
    assert test.history["episode_score"] == [1, -1, 1]
    assert test.history["went_first"] == [True, False, True]
    assert match(agent, agent, env, 3).strength == test.strength
    with pytest.raises(ValueError, match="holds 7, where the env takes"):
        match(agent, lambda left, mask: 7, env)


def test_an_evaluation_keeps_the_strength_and_plots_it(tmp_path):
    evaluation = Evaluation(Sticks(), 10, 4, opponent=perfect)
    history = (agent := new_agent()).fit(Sticks(), 20, callbacks=[evaluation], verbose=0)
    assert [sum(each["first"].values()) for each in evaluation.history["strength"]] == [2, 2]
    assert len(experiments.plot_strength(evaluation, tmp_path / "a.png").figure.axes) == 2
    with pytest.raises(ValueError, match="no training score"):
        experiments.plot_history(history, tmp_path / "b.png")
    with pytest.raises(ValueError, match="no training score"):
        agent.fit(Sticks(), 5, callbacks=[StopWhenSolved(1)])


def test_a_pettingzoo_game_works_from_the_command(tmp_path, capsys):
    pytest.importorskip("pettingzoo")
    sets = [f"--set={k}={v}" for k, v in (QUICK | {"test_episodes": 4, "nb_envs": 2}).items()]
    assert (
        cli.main(
            ["train", "rainbow", f"--env={TIC_TAC_TOE}", "--steps=25", f"--out={tmp_path}", *sets]
        )
        == 0
    )
    assert cli.main(["resume", str(tmp_path), "--steps=27"]) == 0
    printed = capsys.readouterr().out
    assert "Going second:" in printed and "score" not in printed
    assert len((tmp_path / "strength.csv").read_text().splitlines()) == 1 + 27
    assert "against random moves" in experiments.plot(tmp_path, tmp_path / "all.png", x="step")


def test_a_pettingzoo_game_works_as_it_is_or_is_refused_with_the_reason():
    pettingzoo = pytest.importorskip("pettingzoo")
    game = pettingzoo.make("aec", "classic/tictactoe-v3")
    agent = RainbowAgent.for_env(game, gamma=0.5, multireward_steps=1, **QUICK)
    agent.fit(game, 40, verbose=0)
    batch = everything_in(agent.memory)
    assert set(zip(batch.rewards, batch.discounts, strict=True)) - {(0, 0)} == {(0, -0.5), (1, 0)}
    for kind in ("aec", "parallel"):
        with pytest.raises(ValueError, match="at the same time"):
            RainbowAgent.for_env(pettingzoo.make(kind, "classic/rps-v2"))
    game.unwrapped.possible_agents.append("player_3")
    with pytest.raises(ValueError, match="there are 3"):
        RainbowAgent.for_env(game)


def test_one_agent_does_not_play_both_sides_unasked():
    with pytest.raises(ValueError, match="enable_self_play=True"):
        RainbowAgent.for_env(Sticks()).fit(Sticks(), 20, verbose=0)
    assert play(RainbowAgent.for_env(Sticks(), enable_self_play=False), Sticks())["episode_score"]


def test_what_cannot_work_is_refused():
    for name in ("window_length", "action_interval"):
        with pytest.raises(ValueError, match="span both players"):
            new_agent(**{name: 2})
    with pytest.raises(ValueError, match=r"needs info\['player'\]"):
        new_agent(Counting()).fit(Counting(), 5, verbose=0)
    with pytest.raises(ValueError, match="can meet an opponent"):
        match(RainbowAgent.for_env(Counting()), perfect, Counting())


class Naming(Sticks):
    """Three moves, whose players are named as given."""

    def __init__(self, *names):
        self.names = names

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 9, {"player": self.names[0]}

    def step(self, action):
        self.time += 1
        return 9, 0.0, self.time == 3, False, {"player": self.names[self.time % len(self.names)]}


def as_vector(make):
    return gym.vector.SyncVectorEnv([make] * 2)


@pytest.mark.parametrize("names", [(1.0, -1.0), (np.True_, np.False_), (True, False)])
def test_players_of_any_type_raise_the_question(names):
    agent = RainbowAgent.for_env(Sticks(), **QUICK)
    for env in (Naming(*names), as_vector(lambda: Naming(*names))):
        with pytest.raises(ValueError, match="enable_self_play=True"):
            agent.fit(env, 6, verbose=0)


def test_three_players_are_refused_in_a_vector_env_and_in_a_log():
    agent = new_agent()
    pairs = gym.vector.SyncVectorEnv([lambda: Naming(0, 1), lambda: Naming(1, 2)])
    for envs in (as_vector(lambda: Naming(0, 1, 2)), pairs):
        with pytest.raises(ValueError, match="for two players"):
            agent.fit(envs, 6, verbose=0)
    with pytest.raises(ValueError, match="for two players"):
        agent.add_episode([9] * 4, [0] * 3, [0] * 3, players="abca")


def test_two_agents_play_many_distinct_games_and_each_opening_from_both_sides():
    agent = new_agent(FromEight())
    assert match(agent, agent, FromEight(), 40).nb_distinct_games == 2
    test = match(agent, agent, FromEight(), 40, nb_opening_moves=None)
    scores = test.history["episode_score"]
    assert test.nb_distinct_games > 10
    assert scores[::2] == [-score for score in scores[1::2]]
    assert match(agent, agent, FromEight(), 40, None).history == test.history


def test_a_game_that_a_limit_cuts_is_no_draw(tmp_path):
    strength = match(new_agent(), None, FromEight(), 4, nb_max_episode_steps=2).strength
    assert strength["first"] == strength["second"] == {"wins": 0, "draws": 0, "losses": 0, "cut": 2}
    strength_log.write(tmp_path / "strength.csv", {7: strength})
    assert strength_log.read(tmp_path / "strength.csv") == {7: strength}


def test_a_cooperative_game_is_refused_as_such():
    pettingzoo = pytest.importorskip("pettingzoo")
    game = pettingzoo.make("aec", "classic/tictactoe-v3")
    env = as_env(game)
    env.reset()
    game.step = lambda action: game.unwrapped.rewards.update(player_1=1, player_2=1)
    with pytest.raises(ValueError, match="this game is cooperative"):
        env.step(0)


def test_a_game_as_large_as_chess_gets_a_network_for_a_cpu():
    board, mask = gym.spaces.Box(0, 1, (8, 8, 111), bool), gym.spaces.Box(0, 1, (4672,), np.int8)
    env = Sampled(gym.spaces.Dict(observation=board, action_mask=mask), gym.spaces.Discrete(4672))
    assert new_agent(env).model.count_params() < 1_200_000


@pytest.mark.parametrize(("nb_moves", "nb_games"), [(9, 40), (250, 8), (5_000, 2)])
def test_a_runs_tests_play_fewer_games_where_games_are_long(tmp_path, nb_moves, nb_games):
    log = StrengthLog(Sticks(), tmp_path / "strength.csv", interval=10)
    log.set_model(new_agent())
    log.set_params({})
    log._tests = {}
    log.on_episode_end(0, {"nb_episode_steps": nb_moves})
    log.on_step_end(0)
    assert strength_log.count_games(strength_log.read(tmp_path / "strength.csv")[0]) == nb_games
