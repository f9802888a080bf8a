import networkx as nx
import pytest


@pytest.fixture(autouse=True)
def _backend(monkeypatch):
    if "longtail" not in nx.utils.backends.backends:
        pytest.skip("Install Longtail again, so that NetworkX finds its entry points.")
    monkeypatch.setattr(nx.config, "warnings_to_ignore", {"cache"})
