"""The pickle format of everything that users may store."""

from typing import Any

from tmr2._base.errors import InputError

FORMAT_VERSION = 1


class Versioned:
    """Pickles as ``{"version": n, "fields": {...}}``, and cannot be changed once made.

    To change what a class stores, raise ``FORMAT_VERSION`` and migrate older fields on loading.
    """

    def _set(self, **fields: Any) -> None:
        self.__dict__.update(fields)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __getstate__(self) -> dict[str, Any]:
        return pack(dict(self.__dict__))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**unpack(state))


def pack(fields: dict[str, Any]) -> dict[str, Any]:
    return {"version": FORMAT_VERSION, "fields": fields}


def unpack(state: dict[str, Any]) -> dict[str, Any]:
    if state["version"] > FORMAT_VERSION:
        raise InputError(
            f"a later tmr2 saved this, in format {state['version']}. Upgrade tmr2 to open it."
        )
    return dict(state["fields"])
