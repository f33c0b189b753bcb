"""Every rule for a file from an earlier release. The other modules know today's formats only.

A new setting needs no rule here, as long as its default keeps the old behaviour.
"""

from typing import Any

from rainbow_keras.envs.protocols import protocol_name
from rainbow_keras.seeding import generator

_DROPPED_SETTINGS = ("bfloat16",)
_COLUMNS = {  # of the memory, by their names up to version 3
    "forbidden": "illegal_actions",
    "next_forbidden": "next_illegal_actions",
    "carry": "recurrent_state",
    "counts": "loss_mask",
    "joins": "return_mask",
}


def checkpoint(state: dict[str, Any], version: int) -> dict[str, Any]:
    """A checkpoint's state as today's version has it. It may come without some of its parts."""
    state.setdefault("env_actions", [state.get("first_action", 0)])
    if version < 3:
        state = _to_version_3(state)
    if version < 4:
        _to_version_4(state)
    return state


def _to_version_4(state: dict[str, Any]) -> None:
    if storage := (state.get("memory") or {}).get("storage"):
        storage["rows"] = {_COLUMNS.get(name, name): rows for name, rows in storage["rows"].items()}


def _to_version_3(state: dict[str, Any]) -> dict[str, Any]:
    state = {"changes": [], "follows_plan": False, "layers": None, **state}
    state["settings"] = _todays(state["settings"]) | {"robust_scaling": False}
    state["settings"]["enable_self_play"] = False
    counters = state["trainer"]
    state["trainer"] = {"plan": {}, "nb_finished_episodes": counters["nb_episodes"], **counters}
    state["trainer"]["longest_episode"], state["frozen"] = 0, {"at_compile": [], "now": []}
    if "learner" in state:
        fresh = generator(state["settings"]["seed"], "noise").bit_generator.state
        state["learner"].setdefault("noise_rng", fresh)
    if memory := state.get("memory"):
        memory.setdefault("usage", None)
        if memory["storage"] is not None:
            _split_into_columns(memory["storage"])
    return state


def weights_header(header: dict[str, Any]) -> dict[str, Any]:
    """Version 1 recorded only a fixed C51 support, and whether the network saw differences."""
    if header["version"] >= 2:
        return header
    support = dict(zip(("v_min", "v_max"), header.get("support") or (), strict=False))
    differences = {"frame_differences": header.get("frame_differences", False)}
    return header | {"settings": support | differences}


def run_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """A run folder's run.json."""
    for holder, key in ((manifest["recipe"], "settings"), (manifest, "agent")):
        if isinstance(holder.get(key), dict):
            holder[key] = _todays(holder[key])
    if manifest["version"] < 2:
        recipe = manifest["recipe"]
        recipe.setdefault("test_epsilon", 0.01 if recipe.get("emulator") else 0.0)
    return manifest | {"changes": [_todays(change) for change in manifest.get("changes", [])]}


def run_summary(summary: dict[str, Any]) -> dict[str, Any]:
    """Version 1 gave an Atari test's switches, but no name for them."""
    if "game" in (test := summary.get("test", {})):
        test.setdefault("protocol", protocol_name(test["game"], test.get("epsilon", 0), False))
    return summary


def earlier_fields(fields: list[dict[str, Any]] | None) -> list[dict[str, Any]] | None:
    """Version 0.2 went by an observation's shape alone, and gave all its labels one range."""
    return fields and [field | {"kind": None, "ranges": None} for field in fields]


def earlier_networks(settings: dict[str, Any], from_for_env: bool) -> list[dict[str, Any]]:
    """How earlier releases would have built an agent of these `settings` differently.

    A weights file holds no architecture, so `load_weights` tries each of these in turn.
    """
    second: dict[str, Any] = {"robust_scaling": False, "pad_images": False}
    if not from_for_env:
        return [second]
    if len(settings["hidden_layers"]) == 2:
        second["hidden_layers"] = [128, 128]
    if settings.get("enable_image_layer"):
        second |= {"image_encoder": "small", "remove_background": False, "frame_differences": False}
    first: dict[str, Any] = {"scale_observations": False, "scale_returns": False}
    first |= {"grid_encoder": None, "v_min": -100.0, "v_max": 100.0, "dense_units": 64}
    if settings.get("model") is None:
        first |= {"enable_noisynet": True, "nb_atoms": 51, "layer_norm": True}
    if settings["hidden_layers"]:
        first["hidden_layers"] = [256] if settings.get("enable_image_layer") else [64]
    return [second, second | first]


def _todays(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in _DROPPED_SETTINGS}


def _split_into_columns(storage: dict[str, Any]) -> None:
    """Versions 1 and 2 kept the transitions in one array of records, and the masks beside it."""
    if "blank" in storage:  # version 1
        storage["example"] = storage.pop("blank")
    rows = {name: storage["rows"][name] for name in storage["rows"].dtype.names}
    rows["state"], rows["next_state"] = rows.pop("windows").swapaxes(0, 1)
    if (forbidden := storage.pop("forbidden")) is not None:
        rows["next_illegal_actions"] = forbidden
    storage["rows"] = rows
