"""Graph algorithms. Each is a FLASH program, and a function that checks its arguments.

Each takes a graph, its own parameters, and the keywords of `Graph.run`.

A family of algorithms is one folder: its functions are in `__init__.py`, and each one's program is
the `.flash` file of the same name. A name in the family's `__all__` becomes `lt.algorithms.NAME`, a
command of `longtail graph` and an entry of the catalogue. `paths.bfs` is a small example.
"""

from longtail.graph.algorithms import (
    centrality,
    cohesion,
    communities,
    connectivity,
    covering,
    flows,
    indexes,
    learning,
    matching,
    paths,
    patterns,
    puzzles,
    routes,
    similarity,
    spanning,
    steiner,
    subgraphs,
    traversal,
    trees,
)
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

__all__: list[str] = []
__all__ += centrality.__all__
__all__ += cohesion.__all__
__all__ += communities.__all__
__all__ += connectivity.__all__
__all__ += covering.__all__
__all__ += flows.__all__
__all__ += indexes.__all__
__all__ += learning.__all__
__all__ += matching.__all__
__all__ += paths.__all__
__all__ += patterns.__all__
__all__ += puzzles.__all__
__all__ += routes.__all__
__all__ += similarity.__all__
__all__ += spanning.__all__
__all__ += steiner.__all__
__all__ += subgraphs.__all__
__all__ += traversal.__all__
__all__ += trees.__all__
