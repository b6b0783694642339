"""What the tests of users' code share."""

import sys

import pytest

from jhmc.estimators import loading
from tests.support import MARKET, config

WEEKLY = {"observe": "data", "every": "1/52"}


@pytest.fixture
def nothing_loaded(monkeypatch):
    """Forget afterwards whatever the test defines or loads."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(loading, "_defined_in", {})
    before = {kind: dict(registry) for kind, registry in loading._REGISTRIES.items()}
    yield
    for kind, registry in loading._REGISTRIES.items():
        registry.clear()
        registry.update(before[kind])


def study(paths=100, horizons=5, **more):
    return config(MARKET, horizons, paths, **more)
