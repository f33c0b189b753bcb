import gymnasium as gym
import numpy as np
import pytest
from toys import everything_in

from rainbow_keras import Dataset, RainbowAgent
from rainbow_keras.offline import fitting, holding_out

GOOD = {"observations": np.eye(3), "actions": ["b", "a"], "rewards": [1, 2], "terminated": True}


def test_episodes_may_be_dicts_or_tuples():
    data = Dataset.from_episodes([GOOD, (np.eye(3), ["c", "a"], [3, 4], [False, False])])
    assert data.action_labels == ["a", "b", "c"]
    assert data.scores.tolist() == [3, 7]
    assert [episode.terminated for episode in data.episodes] == [True, False]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observations": np.eye(2)}, r"Episode 1 .* n \+ 1 observations"),
        ({"rewards": [1, np.nan]}, "Episode 1 .* reward 1 is missing"),
        ({"terminated": [True, False]}, "terminates at step 0"),
        ({"terminated": "no"}, "True or False"),
        ({"actions": [1, 2]}, "all be single numbers, or all be names"),
    ],
)
def test_a_bad_episode_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        Dataset.from_episodes([GOOD, GOOD | change])


@pytest.mark.filterwarnings("ignore")
def test_a_local_minari_dataset_reads_by_object_id_and_folder(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    space = gym.spaces.Dict(x=gym.spaces.Box(0, 9, (2,)), kind=gym.spaces.Discrete(3))
    buffer = minari.data_collector.EpisodeBuffer(
        observations={"x": np.float32([[1, 2], [3, 4], [5, 6]]), "kind": np.array([0, 2, 1])},
        actions=np.array([3, 0]),
        rewards=[1.0, 2.0],
        terminations=[False, True],
        truncations=[False, False],
    )
    made = minari.create_dataset_from_buffers(
        "ours/tiny-v0", [buffer], observation_space=space, action_space=gym.spaces.Discrete(4)
    )
    for source in (made, "ours/tiny-v0", tmp_path / "ours" / "tiny-v0"):
        data = Dataset.from_minari(source)
        assert (len(data), data.observation_space) == (2, space)
    agent = RainbowAgent.for_dataset(data, seed=0)
    fitting.store(agent._trainer, agent._processor, data)
    batch = everything_in(agent.memory)
    assert (agent.nb_actions, batch.actions.tolist()) == (4, [3, 0])
    assert batch.next_states["kind"].ravel().tolist() == [2, 1]
    np.testing.assert_allclose(batch.discounts, [0.99, 0])


def test_a_fifth_is_held_out_even_of_equal_episodes_or_of_one_long_one():
    assert len(holding_out.for_training(Dataset.from_episodes([GOOD] * 50))) == 40
    long = Dataset.from_episodes([(np.arange(1001.0)[:, None], [0] * 1000, [1] * 1000, False)])
    parts = holding_out.marked(long)
    assert sorted(part.episode.observations[0, 0] for part in parts) == list(range(0, 1000, 100))
    assert len(holding_out.for_training(long)) == 8
