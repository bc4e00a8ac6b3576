"""Stop workers from running an outdated version of a user's module.

A module's function is pickled by name, and a worker keeps the modules that it has imported. So
local workers are restarted after a module changes, and cluster workers raise an error.
"""

import contextlib
import dataclasses
import os
import sys
import uuid
from collections.abc import Iterator, Mapping
from typing import Self

from tmr2._base.errors import InputError
from tmr2._base.versions import is_library

_THIS_PROCESS = uuid.uuid4()
# This is the state in which the local workers were started.
_of_local_workers: list[object] = []
# In a worker, this is each module's version at the time when a fit first found it imported.
_imported: dict[str, object] = {}


@dataclasses.dataclass(frozen=True)
class UserModules:
    """The version of each imported module that is not an installed library."""

    versions: Mapping[str, object] = dataclasses.field(default_factory=dict)
    process: uuid.UUID = _THIS_PROCESS

    @classmethod
    def now(cls) -> Self:
        versions = {}
        for name, module in list(sys.modules.items()):
            if not (is_library(name) or name in ("__main__", "__mp_main__")):
                with contextlib.suppress(KeyError, OSError, TypeError):  # if it has no file
                    status = os.stat(vars(module)["__file__"])
                    versions[name] = status.st_mtime_ns, status.st_size
        return cls(versions)

    @contextlib.contextmanager
    def required(self) -> Iterator[None]:
        """Wrap a fit in a worker, which may itself import some of the modules."""
        # Workers that are threads share the caller's modules.
        versions = {} if self.process == _THIS_PROCESS else self.versions
        if stale := [
            name for name in versions if _imported.get(name, versions[name]) != versions[name]
        ]:
            raise InputError(
                f"the module {stale[0]} has changed since the workers imported it. Restart the "
                "workers, for example with Dask's client.restart()."
            )
        yield
        _imported.update({name: versions[name] for name in versions.keys() & sys.modules.keys()})


def renew_local_workers(modules: UserModules) -> None:
    """Stop joblib's workers, unless they were started with these modules and this environment."""
    from joblib.externals.loky import get_reusable_executor

    state = [modules, dict(os.environ), list(sys.argv), list(sys.path), os.getcwd()]
    if state != _of_local_workers:
        get_reusable_executor().shutdown()
        _of_local_workers[:] = state
