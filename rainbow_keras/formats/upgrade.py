"""Every rule for a file from an earlier release. The other modules know today's formats only.

A new setting needs no rule here, as long as its default keeps the old behaviour.
"""

import numpy as np

from rainbow_keras.envs.protocols import protocol_name
from rainbow_keras.seeding import generator
from rainbow_keras.settings.pace import LONG_RUN
from rainbow_keras.type_aliases import Json, Settings, State

EARLIER_BINS = 5  # up to release 0.3, every Box got this many values, even one of integers
_DROPPED_SETTINGS = ("bfloat16",)
_COLUMNS = {  # of the memory, by their names up to checkpoint version 3
    "forbidden": "illegal_actions",
    "next_forbidden": "next_illegal_actions",
    "carry": "recurrent_state",
    "counts": "loss_mask",
    "joins": "return_mask",
}


def settings(config: Json) -> Settings:
    """What `get_config` gave in any release, as today's settings for the same agent."""
    todays = _without_dropped(config)
    is_before_0_3 = "robust_scaling" not in config and "per_rank_law" in config
    if is_before_0_3:
        todays |= {"robust_scaling": False, "enable_self_play": False}
    return todays


def checkpoint(state: State, version: int) -> State:
    """A checkpoint's state as today's version has it. It may come without some of its parts."""
    if version < 3:
        _checkpoint_to_version_3(state)
    if version < 4:
        _checkpoint_to_version_4(state)
    if "trainer" in state and "logs" not in state:
        state["logs"] = _log_record(state)
    return state


def weights_header(header: Json) -> Json:
    """Version 1 recorded only a fixed C51 support, and whether the network saw differences."""
    if header["version"] >= 2:
        return header
    support = dict(zip(("v_min", "v_max"), header.get("support") or (), strict=False))
    differences = {"frame_differences": header.get("frame_differences", False)}
    return header | {"settings": support | differences}


def run_manifest(manifest: Json) -> Json:
    """A run folder's run.json."""
    recipe = manifest["recipe"]
    for holder, key in ((recipe, "settings"), (manifest, "agent")):
        if isinstance(holder.get(key), dict):
            holder[key] = _without_dropped(holder[key])
    if manifest["version"] < 2:
        recipe.setdefault("test_epsilon", 0.01 if recipe.get("emulator") else 0.0)
    return manifest | {"changes": list(map(_without_dropped, manifest.get("changes", [])))}


def run_summary(summary: Json) -> Json:
    """Version 1 gave an Atari test's switches, but no name for them."""
    test = summary.get("test", {})
    if "game" in test:
        test.setdefault("protocol", protocol_name(test["game"], test.get("epsilon", 0), False))
    return summary


def earlier_fields(fields: list[Json] | None) -> list[Json] | None:
    """Release 0.2 went by an observation's shape alone, and gave all its labels one range."""
    return fields and [field | {"kind": None, "ranges": None} for field in fields]


def earlier_actions(sizes: tuple[int, ...]) -> Settings:
    """In release 0.3, `for_env` gave each dimension a branch, however few the combinations."""
    return {"nb_actions": sum(sizes), "action_branches": sizes, "action_combinations": None}


def defaults_of_0_3(today: Settings) -> Settings:
    """Where the network of release 0.3's `for_env` differed from that of these settings."""
    if today.get("model") is not None:
        return {"scale_returns": False}
    has_quantiles = today.get("enable_quantiles") or today.get("enable_iqn")
    earlier: Settings = {"enable_c51": not has_quantiles}
    if today.get("enable_self_play") and today.get("grid_encoder"):
        earlier["grid_encoder"] = [[128, 4, 1]]
    return earlier


def earlier_networks(today: Settings, from_for_env: bool) -> list[Settings]:
    """How releases 0.2 and 0.1 would have built an agent of these settings differently.

    A weights file holds no architecture, so `load_weights` tries each of these in turn.
    """
    in_0_2: Settings = {"robust_scaling": False, "pad_images": False}
    if not from_for_env:
        return [in_0_2]
    if len(today["hidden_layers"]) == 2:
        in_0_2["hidden_layers"] = [128, 128]
    if today.get("enable_image_layer"):
        in_0_2 |= {"image_encoder": "small", "remove_background": False, "frame_differences": False}

    in_0_1 = in_0_2 | {"scale_observations": False, "scale_returns": False}
    in_0_1 |= {"grid_encoder": None, "v_min": -100.0, "v_max": 100.0, "dense_units": 64}
    if today.get("model") is None:
        in_0_1 |= {"enable_noisynet": True, "nb_atoms": 51, "layer_norm": True}
    if today["hidden_layers"]:
        in_0_1["hidden_layers"] = [256] if today.get("enable_image_layer") else [64]
    return [in_0_2, in_0_1]


def _without_dropped(stored: Settings) -> Settings:
    return {name: value for name, value in stored.items() if name not in _DROPPED_SETTINGS}


def _checkpoint_to_version_3(state: State) -> None:
    state.setdefault("changes", [])
    state.setdefault("follows_plan", False)
    state.setdefault("layers", None)
    state["frozen"] = {"at_compile": [], "now": []}
    state["settings"] = settings(state["settings"])
    counters = state["trainer"]
    counters.setdefault("plan", {})
    counters.setdefault("nb_finished_episodes", counters["nb_episodes"])
    counters["longest_episode"] = 0
    if "learner" in state:
        fresh = generator(state["settings"]["seed"], "noise").bit_generator.state
        state["learner"].setdefault("noise_rng", fresh)
    memory = state.get("memory")
    if memory:
        memory.setdefault("usage", None)
        if memory["storage"] is not None:
            _split_into_columns(memory["storage"])


def _split_into_columns(storage: State) -> None:
    """Versions 1 and 2 kept the transitions in one array of records, and the masks beside it."""
    if "blank" in storage:  # version 1
        storage["example"] = storage.pop("blank")
    rows = {name: storage["rows"][name] for name in storage["rows"].dtype.names}
    rows["state"], rows["next_state"] = rows.pop("windows").swapaxes(0, 1)
    illegal_actions = storage.pop("forbidden")
    if illegal_actions is not None:
        rows["next_forbidden"] = illegal_actions
    storage["rows"] = rows


def _checkpoint_to_version_4(state: State) -> None:
    state["trainer"]["pace"] = {name: state["settings"][name] for name in vars(LONG_RUN)}
    state["action_space"] = {"dimensions": _action_dimensions(state)}
    processor = state["parts"].get("processor", {})
    if processor.get("class") == "DiscreteActionProcessor" and processor["config"]:
        processor["config"] = _action_processor(**processor["config"])
    if "learner" in state:
        state["learner"]["scaler"] = _named_statistics(state["learner"].pop("return_scale", []))
    storage = (state.get("memory") or {}).get("storage")
    if storage:
        storage["rows"] = {_COLUMNS.get(name, name): rows for name, rows in storage["rows"].items()}


def _log_record(state: State) -> State:
    """No record was kept. If the agent has never played, all of its memory came from logs."""
    storage = (state.get("memory") or {}).get("storage")
    has_played = state["trainer"]["nb_episodes"] or state["trainer"]["nb_finished_episodes"]
    nb_logged = storage["nb_added"] if storage and not has_played else 0
    spans = [[0, nb_logged]] if nb_logged else []
    return {"learned": [], "stored": [], "nb_steps": nb_logged, "spans": spans}


def _action_dimensions(state: State) -> Json | None:
    """Version 3 held the env's first action, or the values of each branch."""
    first, *others = state.pop("env_actions", [state.get("first_action", 0)])
    if others and others[0] is not None:
        return _array_dimensions(*others)
    if not first:
        return None
    values = {"start": first, "stop": first + state["settings"]["nb_actions"]}
    return {"layout": {"kind": "Discrete"}, "values": [values]}


def _action_processor(actions: list, dtype: str) -> Json:
    """Its config listed every combination, in rising order."""
    table = np.array(actions)
    values = [np.unique(column).tolist() for column in table.reshape(len(table), -1).T]
    return {"dimensions": _array_dimensions(values, table.shape[1:], dtype), "flat_mask": None}


def _array_dimensions(values: list[list[float]], shape: tuple[int, ...], dtype: str) -> Json:
    """The kind of the space was not stored. Only a MultiBinary's masks depend on it."""
    is_binary = dtype == "int8" and all(each == [0, 1] for each in values)
    layout = {"kind": "MultiBinary" if is_binary else "Box", "shape": list(shape), "dtype": dtype}
    return {"layout": layout, "values": values}


def _named_statistics(variables: list[np.ndarray]) -> State:
    """The scaler's statistics lay in unnamed arrays, of which release 0.2 had the first three."""
    if not variables:
        return {}
    targets, rewards, needed, *rest = variables
    sizes = rest[0] if rest else np.zeros(3, np.float32)
    return {
        "target_reach_sum": targets[:2],
        "nb_batches": targets[2],
        "reward_reach": rewards[0],
        "possible_reach": rewards[1],
        "needed_reach": needed,
        "log_size_sum": sizes[:2],
        "nb_sizes": sizes[2],
    }
