"""Send a model from a worker or to a cache, even if its toolkit does not support pickling."""

import contextlib
import dataclasses
import pickle

from tmr2._models.registry import adapters_for


@dataclasses.dataclass(frozen=True)
class Portable:
    model: object  # None after unpickling, if the model could not be pickled

    def __reduce__(self) -> tuple[object, ...]:
        import cloudpickle

        with contextlib.suppress(Exception):  # a toolkit or a user's object may raise anything
            calls = (adapter.reduced(self.model) for _, adapter in adapters_for(self.model))
            call = next(calls, None) or (_itself, (self.model,))
            return _unpacked, (cloudpickle.dumps(call),)
        return Portable, (None,)


def _unpacked(content: bytes) -> Portable:
    make, arguments = pickle.loads(content)
    return Portable(make(*arguments))


def _itself(model: object) -> object:
    return model
