"""The command that fills the cache of compiled kernels."""

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import longtail as lt
from longtail.cli.progress import progress
from longtail.cli.terminal import note
from longtail.errors import OptionError

if TYPE_CHECKING:
    from longtail.kernels.jit import Variant

#: Each part, and the package that has its own kernels.
_PARTS = {
    "atlas": "atlas",
    "terms": "counting",
    "patterns": "patterns",
    "similarity": "similarity",
    "graphs": "graph",
}


def _variants(parts: list[str], *, everything: bool) -> "Iterator[Variant]":
    from longtail.atlas.building.topic_graph import run_on_one_edge
    from longtail.graph import warming
    from longtail.kernels.parallel import listed_variants

    others = {package for part, package in _PARTS.items() if part not in parts}

    def is_wanted(line: dict[str, Any]) -> bool:
        package = line["kernel"].split(".")[1]
        return package not in others or any(part in line["jobs"] for part in parts)

    yield from listed_variants(is_wanted)
    if "atlas" in parts:
        yield from warming.variants_for(run_on_one_edge)
    if "graphs" in parts:
        yield from warming.graph_variants(everything=everything)


def warmup(
    parts: Annotated[
        list[str] | None,
        Argument(metavar="[PART...]", help=f"Any of {', '.join(_PARTS)}. By default, all."),
    ] = None,
    everything: Annotated[
        bool,
        Option(
            "--everything", help="Also every graph algorithm, and common queries, as a wheel has."
        ),
    ] = False,
) -> None:
    """Compile the usual kernels now, as for a container image.

    \b
      longtail warmup
      LONGTAIL_CACHE=/opt/longtail longtail warmup atlas terms
    """
    from longtail.kernels.cache import cache_folder
    from longtail.kernels.parallel import compile_all

    if unknown := [part for part in parts or () if part not in _PARTS]:
        raise OptionError(f"There is no part {unknown[0]!r}. They are {', '.join(_PARTS)}.")
    progress("Finding the kernels", 0, None)
    logging.disable()  # What is said of the examples' data is of no use.
    try:
        variants = list(_variants(parts or list(_PARTS), everything=everything))
    finally:
        logging.disable(logging.NOTSET)
    for done, total in compile_all(variants, lt.Threads().threads):
        progress("Compiling", done, total)
    note(f"The kernels are ready. Any that were compiled are in {cache_folder()}.")
