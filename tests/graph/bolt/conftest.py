import pyarrow as pa
import pytest

import longtail as lt
from tests.graph.bolt.serving import connect, in_thread


@pytest.fixture
def port():
    with in_thread() as port:
        yield port


@pytest.fixture
def driver(port):
    with connect(port) as driver:
        yield driver


@pytest.fixture(scope="session")
def thousand(tmp_path_factory):
    """A saved graph whose pairs of vertices are a million, and their texts 300 MB."""
    vertices = pa.table({"id": range(1000), "text": [f"{at:300}" for at in range(1000)]})
    folder = tmp_path_factory.mktemp("bolt") / "thousand"
    lt.Graph.from_tables([], vertices, directed=True).save(folder)
    return folder
