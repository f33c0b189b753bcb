"""A pool for sweeps and tunings that trains nothing: a score is a known function of a recipe."""

import json

from runs import made_up_run

from rainbow_keras.envs.adapters import as_env
from rainbow_keras.envs.make import make_env
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.sweeps.workers import Result
from rainbow_keras.for_env import settings_for
from rainbow_keras.settings import Config


class FormulaPool:
    size = 2

    def __init__(self, score, next_to_end=0):
        """`next_to_end` is 0 if the oldest run ends first, and -1 if the newest does."""
        self.score = score
        self.next_to_end = next_to_end
        self.waiting = []
        self.started = []

    def start(self, run, recipe):
        self.waiting.append((run, recipe))
        self.started.append(run)

    def next_result(self):
        run, recipe = self.waiting.pop(self.next_to_end)
        folder = RunFolder(run)
        if recipe.steps == 1:  # the run that `tune` reads the agent's own settings from
            settings = settings_for(as_env(make_env(recipe.env)), recipe.settings, None)
            folder.update(agent=Config.from_settings(_without_space(settings)).to_settings())
            return Result(run, None)
        try:
            score = self.score(recipe)
        except ArithmeticError as error:
            return Result(run, str(error))
        made_up_run(run, [score] * 10)
        folder.update(recipe=recipe.to_json())
        test = {"mean": score, "scores": [score]} if recipe.test_episodes else {}
        summary = {"steps": 100, "episodes": 10, "test": test}
        if any(score < needed for *_, needed in recipe.hurdles):
            summary = {"steps": 60, "test": {}, "pruned": True}
        folder.summary.write_text(json.dumps(summary))
        return Result(run, None)


def _without_space(settings):
    return {key: value for key, value in settings.items() if key != "observation_space"}
