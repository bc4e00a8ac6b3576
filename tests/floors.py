"""Prints the oldest version that pyproject.toml allows of each requirement and extra."""

import itertools
import tomllib
from pathlib import Path

if __name__ == "__main__":
    text = (Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8")
    project = tomllib.loads(text)["project"]
    # The two that need torch are left to `make test-neural`.
    named = project["optional-dependencies"].items()
    extras = [each for name, each in named if name not in ("turftopic", "fastopic")]
    for requirement in sorted(set(itertools.chain(project["dependencies"], *extras))):
        print(requirement.replace(">=", "=="))
