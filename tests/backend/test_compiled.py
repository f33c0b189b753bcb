import pytest
import tensorflow as tf
from toys import Counting, same_weights, small_agent

from rainbow_keras.backend import compiled


@pytest.mark.parametrize("jit_compile", [True, False])
def test_the_public_call_stands_in_where_the_private_one_is_missing(jit_compile, monkeypatch):
    private_calls, private_call = [], compiled._private_call

    def counted(*arguments):
        private_calls.append(private_call(*arguments))
        return private_calls[-1]

    def trained():
        agent = small_agent(nb_steps_warmup=10, enable_noisynet=True, jit_compile=jit_compile)
        agent.fit(Counting(), 30, verbose=0)
        return agent

    monkeypatch.setattr(compiled, "_private_call", counted)
    usual = trained()
    assert private_calls
    private_calls.clear()
    monkeypatch.delattr(tf.__internal__, "EagerTensor")
    assert same_weights(trained().model, usual.model)
    assert usual.nb_updates and not private_calls
