import pytest

import longtail as lt
from tests.cli.running import EXAMPLE
from tests.web.serving import AWKWARD, CODES, build, serving


@pytest.fixture(scope="session")
def searches(tmp_path_factory):
    path = tmp_path_factory.mktemp("web") / "searches.atlas"
    lt.build(EXAMPLE, path).close()
    with serving(path) as server:
        yield server


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    path = tmp_path_factory.mktemp("web") / "<b>.atlas"
    with serving(build(path, [["plain", *AWKWARD], ["apart"]])) as server:
        yield server


@pytest.fixture(scope="session")
def products(tmp_path_factory):
    """Integer items with labels, of which two are the same. 7 and 0 are never together."""
    labels = dict(zip(CODES, ["Teapot", "<i>Cup</i>", "Spoon", "Spoon"], strict=True))
    labels |= {1: "Rake", 2: "Hoe", 3: "Spade"}
    baskets = [CODES[:2], CODES[:3], [CODES[0], CODES[3]], *[[1, 2, 3]] * 3]
    with serving(build(tmp_path_factory.mktemp("web") / "shop.atlas", baskets, labels)) as server:
        yield server
