"""The ``tmr2`` command, which runs a subcommand and prints its result, warnings or error."""

import json
import logging
import math
import os
import sys
import warnings
from collections.abc import Sequence

from tmr2._base.errors import InputError, UnsupportedModelError, printable
from tmr2._base.notes import ScoreWarning
from tmr2._cli.arguments import parser
from tmr2._report.text import label_of


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        try:
            return _run(arguments)
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except OSError as error:  # raised while printing
        # Otherwise Python would try to flush again at exit, and print another error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 141  # the usual status after SIGPIPE, as with `| head`
        print(f"tmr2: error: cannot write the result: {error}", file=sys.stderr)
        return 1


def _run(arguments: Sequence[str] | None) -> int:
    options = parser().parse_args(arguments)
    logging.getLogger().addHandler(logging.NullHandler())  # libraries' logs would repeat our errors
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ScoreWarning)
            text, fields = options.run(options)
    except (InputError, UnsupportedModelError, OSError, ImportError, MemoryError) as error:
        _tell("error", str(error) or "out of memory")
        return 1
    except KeyboardInterrupt:
        return 130
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        _tell("warning", message)
    # Print the result even on a console that cannot encode "²".
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    shown = json.dumps(_finite(fields), default=label_of) if options.json else printable(text)
    print(shown.encode(encoding, "replace").decode(encoding))
    return 130 if fields.get("interrupted") else 0


def _tell(kind: str, message: str) -> None:
    print(f"tmr2: {kind}:", printable(" ".join(message.split())), file=sys.stderr)


def _finite(value: object) -> object:
    """Replace NaN and infinity with None, because JSON cannot represent them."""
    if isinstance(value, dict):
        return {name: _finite(entry) for name, entry in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
