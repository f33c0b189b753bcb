"""As much of Ray as the actors use, in this process. A call runs when its answer is read."""

import itertools
import pickle
from types import SimpleNamespace

_NAMES = itertools.count(1)


def new_name():
    """Lives here, because a counter in a test's own module is copied to each actor."""
    return next(_NAMES)


class RayError(Exception):
    pass


class RayTaskError(RayError):
    def __init__(self, cause):
        self.cause = cause


class Handle:
    def __init__(self, host):
        self.host, self.is_alive, self.nb_open, self.most_open = host, True, 0, 0
        self.requests, self.rollouts = [], []
        self.collect = SimpleNamespace(remote=self._order)
        self.close = SimpleNamespace(remote=host.close)

    def _order(self, *arguments):
        self.requests.append(arguments)
        self.nb_open += 1
        self.most_open = max(self.most_open, self.nb_open)
        return lambda: self._fill(*arguments)

    def _fill(self, *order):
        self.nb_open -= 1
        if not self.is_alive:
            raise RayError
        try:
            self.rollouts.append(self.host.collect(*order))
        except Exception as error:
            raise RayTaskError(error) from error
        return pickle.loads(pickle.dumps(self.rollouts[-1]))


class PretendRay:
    exceptions = SimpleNamespace(RayError=RayError, RayTaskError=RayTaskError)

    def __init__(self):
        self.handles = []

    def remote(self, **options):
        def start(kind, *arguments):
            self.handles.append(Handle(kind(*arguments)))
            return self.handles[-1]

        return lambda kind: SimpleNamespace(remote=lambda *arguments: start(kind, *arguments))

    def put(self, value):
        return value

    def get(self, promise):
        return promise()

    def wait(self, promises, num_returns=1, timeout=None):
        return promises[:num_returns], promises[num_returns:]

    def kill(self, handle):
        handle.is_alive = False
