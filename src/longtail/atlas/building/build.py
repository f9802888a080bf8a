"""Building an atlas from a log."""

from pathlib import Path
from typing import Unpack

from longtail.atlas.building.merging import merge_spellings
from longtail.atlas.building.options import AtlasKeywords, open_job
from longtail.atlas.building.pipeline import write_atlas
from longtail.atlas.building.publishing import Target
from longtail.atlas.lookup.atlas import Atlas
from longtail.signatures import FilePath, documented
from longtail.tables.files import atomic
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
    job, path = open_job(source, needs_times=False, **options), Path(path).expanduser()
    atomic.check_target(path, job.inputs)
    target = Target(path, job.source.seen_columns, force=force)
    with job.engine.start() as run, run.compiling_ahead("atlas"):
        # The baskets get no name here, so that `write_atlas` can free them.
        write_atlas(run, merge_spellings(run, *job.read_baskets(run)), target)
    return Atlas(path)
