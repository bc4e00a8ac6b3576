import gc
import json
import os
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import scipy.io

import tmr2
from tmr2._models import registry

matplotlib.use("Agg")
if hasattr(os, "register_at_fork"):
    # A child of LdaMulticore that collected an earlier test's tomotopy model would wait for ever
    # for that model's threads, which a fork does not copy.
    os.register_at_fork(after_in_child=gc.freeze)


def pytest_collection_modifyitems(items):
    """The tests that share the zoo come first, so one worker gets them and fits each model once."""
    items.sort(key=lambda item: not hasattr(item.module, "zoo"))


def pytest_collection_finish():
    # The collector would walk the toolkits' modules and the zoo again and again.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def own_registrations(monkeypatch):
    """What one test registers would otherwise travel to the workers of the next."""
    monkeypatch.setattr(registry, "_extractors", registry.registrations())


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the shared data, ../shared/data, is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def nih(shared):
    """The model that the paper's author ships, read without tmr2.io."""
    theta, phi = (
        pd.read_csv(shared / "nih" / name, index_col=0).to_numpy()
        for name in ("theta.csv", "phi.csv.gz")
    )
    return tmr2.Fit(scipy.io.mmread(shared / "nih" / "counts.mtx"), theta, phi)


@pytest.fixture(scope="session")
def nih_expected(shared):
    sources = json.loads((shared / "nih" / "expected.json").read_text()).values()
    return {name: np.array(value) for source in sources for name, value in source.items()}
