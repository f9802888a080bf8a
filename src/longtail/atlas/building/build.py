"""Building an atlas from a log."""

from typing import Unpack

from longtail.atlas.building.options import AtlasKeywords, open_job
from longtail.atlas.building.pipeline import build_file
from longtail.atlas.lookup.atlas import Atlas
from longtail.signatures import FilePath, documented
from longtail.tables.spark import takes_spark


@documented
@takes_spark
def build(
    source: object, path: FilePath, *, force: bool = False, **options: Unpack[AtlasKeywords]
) -> Atlas:
    """Turn a search log, a tagging log or an order export into an atlas, and open it.

    Roles that are not given are inferred from the columns' names.

    Args:
        source: A path or glob, a list of paths, a data frame, an Arrow stream or an iterable.
        path: The file to write. An atlas there is replaced only when the new one is whole.
        force: Replace a file that is no atlas or is from ten times the rows, and write even an
            empty atlas. An input is never replaced.

    Returns:
        The new atlas.

    Example:
        >>> atlas = lt.build("examples/searches.csv", "searches.atlas")
        >>> atlas.related("tent", n=2)["item"].to_pylist()
        ['sleeping bag', 'sleeping mat']
    """
    job = open_job(source, needs_times=False, **options)
    return Atlas(build_file(job, path, force=force, will_open=True).path)
