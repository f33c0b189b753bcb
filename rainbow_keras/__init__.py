"""Rainbow DQN for Keras 3, with the keras-rl interface."""

import lazy_loader

from rainbow_keras import switches

__version__ = "0.4.0"

switches.quieten_tensorflow()

# Names load on first use, so that the memories and the command line start without TensorFlow.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
