import importlib.util
import warnings

import numpy as np
import pytest

import longtail as lt
from tests.cluster.nodes import Nodes, is_isolated
from tests.cluster.sabotage import Saboteur


@pytest.fixture(scope="session", autouse=True)
def _isolated():
    if not is_isolated():
        pytest.skip("starts Ray, so it needs a network of only the loopback: run .ci/cluster")
    if importlib.util.find_spec("ray") is None:
        pytest.skip("needs the extra `cluster`")


@pytest.fixture(scope="session")
def nodes(_isolated):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        started = Nodes(2)
    with started, lt.Ray(started.address):
        yield started


@pytest.fixture
def scratch(tmp_path):
    """No job may leave anything in it."""
    (folder := tmp_path / "scratch").mkdir()
    yield folder
    assert list(folder.iterdir()) == []


@pytest.fixture
def engine(nodes, scratch):
    """With so small a budget that even small input takes many splits and partitions."""
    return lt.Ray(nodes.address, scratch=scratch, memory="1MB")


@pytest.fixture(params=["worker", "node"])
def saboteur(request, nodes, tmp_path):
    (tmp_path / "notes").mkdir()
    yield Saboteur(tmp_path / "notes", raylets=nodes.raylets if request.param == "node" else None)
    assert nodes.mend() == (request.param == "node")


@pytest.fixture(scope="session")
def orders(tmp_path_factory):
    """40,000 rows of 8,000 orders, in no order."""
    rng = np.random.default_rng(1)
    order, item = rng.integers(0, 8000, 40_000), (400 ** rng.random(40_000)).astype(int)
    path = tmp_path_factory.mktemp("data") / "orders.csv"
    rows = (
        f"o{one},c{one % 900},item {other},{one % 7}\n"
        for one, other in zip(order, item, strict=True)
    )
    path.write_text("order,customer,item,price\n" + "".join(rows))
    return path
