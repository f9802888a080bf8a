"""Reading a graph's folder, whether it is saved or live."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from longtail.errors import InputError
from longtail.graph.live.versions import State
from longtail.graph.store.folders import JOURNAL, checkpoints_in, is_live
from longtail.graph.store.inputs.directions import with_direction
from longtail.tables.files.locations import Location


def read_saved(
    path: Any, options: Mapping[str, Any]
) -> tuple[State, list[Location], dict[str, str]] | None:
    """Return the graph in a folder, its files and `{folder: stamp}`. None for any other path."""
    from longtail.graph.store import saved_graph

    if (folder := saved_graph.saved_at(path)) is None:
        return None
    if not is_live(folder):
        try:
            snapshot, stamps = saved_graph.load(folder, options)
            return State(snapshot), saved_graph.files_in(folder.absolute()), stamps
        except InputError:
            if not is_live(folder):  # Otherwise a writer has opened it meanwhile.
                raise
    from longtail.graph.live.folder import read

    assert isinstance(folder, Path)
    state, stamps = read(folder)
    saved_graph.check_options(folder, options, {"weight": state.weight})
    if options.get("directed") not in (None, state.directed):
        state = State(with_direction(state.snapshot, options["directed"], str(folder)))
    return state, files_of(folder), stamps


def files_of(folder: Path) -> list[Location]:
    """A live graph's files, which no output may overwrite."""
    folder = folder.absolute()
    tables = [file for each in checkpoints_in(folder) for file in each.glob("*.parquet")]
    return [*folder.glob(f"{JOURNAL}*"), *folder.glob("*.lock"), *tables]
