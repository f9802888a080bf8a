"""Time Longtail beside its peers, check that the answers agree, and print Markdown tables."""

import argparse

from benchmarks import (
    atlas,
    bolt,
    catalogue,
    cluster,
    communities,
    controls,
    counting,
    cypher,
    edits,
    graphs,
    guessing,
    live,
    patterns,
    queries,
    records,
    searches,
    serving,
    sharded,
    similarity,
    spark,
    starting,
    temporal,
    through_networkx,
    watching,
)
from benchmarks.doors import timing

SUITES = {
    suite.__name__: suite
    for module in (
        timing,
        starting,
        atlas,
        controls,
        guessing,
        serving,
        patterns,
        counting,
        similarity,
        records,
        graphs,
        catalogue,
        communities,
        edits,
        through_networkx,
        queries,
        cypher,
        temporal,
        bolt,
        searches,
        live,
        watching,
        cluster,
        sharded,
        spark,
    )
    for suite in module.SUITES
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="\n".join(f"{name:23}{suite.__doc__}" for name, suite in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="by default, all of them")
    names = parser.parse_args().suites or list(SUITES)
    if unknown := set(names) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    for name in names:
        SUITES[name]()
