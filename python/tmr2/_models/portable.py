"""Carries a model from a worker or into a cache, though its toolkit may not let it be pickled."""

import contextlib
import dataclasses
import pickle

from tmr2._models.registry import adapters_for


@dataclasses.dataclass(frozen=True)
class Portable:
    model: object  # None once it has been pickled, if there was no way to do that

    def __reduce__(self) -> tuple[object, ...]:
        import cloudpickle

        with contextlib.suppress(Exception):  # whatever a toolkit or a user's object raises
            calls = (adapter.reduced(self.model) for _, adapter in adapters_for(self.model))
            call = next(calls, None) or (_itself, (self.model,))
            return _unpacked, (cloudpickle.dumps(call),)
        return Portable, (None,)


def _unpacked(content: bytes) -> Portable:
    make, arguments = pickle.loads(content)
    return Portable(make(*arguments))


def _itself(model: object) -> object:
    return model
