"""Graph algorithms. Each is a FLASH program, and a function that checks its arguments.

Each takes a graph, its own parameters, and the keywords of `Graph.run`.

A family of algorithms is one folder: its functions are in `__init__.py`, and each one's program is
the `.flash` file of the same name. A name in the family's `__all__` becomes `lt.algorithms.NAME`, a
command of `longtail graph` and an entry of the catalogue. `paths.bfs` is a small example.
"""

from typing import TYPE_CHECKING

from longtail.graph.algorithms import families

__all__: list[str]

if TYPE_CHECKING:
    from longtail.graph.algorithms.centrality import *
    from longtail.graph.algorithms.cohesion import *
    from longtail.graph.algorithms.communities import *
    from longtail.graph.algorithms.connectivity import *
    from longtail.graph.algorithms.covering import *
    from longtail.graph.algorithms.flows import *
    from longtail.graph.algorithms.indexes import *
    from longtail.graph.algorithms.learning import *
    from longtail.graph.algorithms.matching import *
    from longtail.graph.algorithms.paths import *
    from longtail.graph.algorithms.patterns import *
    from longtail.graph.algorithms.puzzles import *
    from longtail.graph.algorithms.routes import *
    from longtail.graph.algorithms.similarity import *
    from longtail.graph.algorithms.spanning import *
    from longtail.graph.algorithms.steiner import *
    from longtail.graph.algorithms.subgraphs import *
    from longtail.graph.algorithms.traversal import *
    from longtail.graph.algorithms.trees import *
else:

    def __getattr__(name: str) -> object:
        if (found := families.names() if name == "__all__" else families.find(name)) is None:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = found
        return found


def __dir__() -> list[str]:
    return families.names()
