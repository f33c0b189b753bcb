"""Trains one of d3rlpy's agents with its defaults, and then answers observations with actions.

benchmarks/from_logs.py starts it. The arguments are the agent, a log, CPU seconds and a seed.
"""

import json
import os
import sys
import time

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # d3rlpy logs to standard output, where the answers go

import d3rlpy  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402

CONFIGS = {
    "cloning": d3rlpy.algos.DiscreteBCConfig,
    "CQL": d3rlpy.algos.DiscreteCQLConfig,
    "BCQ": d3rlpy.algos.DiscreteBCQConfig,
}


def main(name: str, path: str, seconds: str, seed: str) -> None:
    torch.set_num_threads(1)
    d3rlpy.seed(int(seed))
    log = dict(np.load(path))
    nb_actions = int(log.pop("nb_actions"))
    data = d3rlpy.dataset.MDPDataset(**log, action_size=nb_actions)
    agent = CONFIGS[name]().create()
    agent.build_with_dataset(data)
    end = time.process_time() + float(seconds)
    while time.process_time() < end:
        agent.update(data.sample_transition_batch(agent.batch_size))
    print(agent.grad_step, file=answers, flush=True)
    for line in sys.stdin:
        actions = agent.predict(np.array(json.loads(line), np.float32))
        print(json.dumps(actions.tolist()), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
