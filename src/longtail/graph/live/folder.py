"""A live graph's folder: a checkpoint, which is a saved graph, and a journal of the commits since.

Only the journal says what the graph is. A new checkpoint is written beside the old one, under a new
name, and counts from the moment that the journal names it. So a crash leaves at worst a folder that
nothing names, which the next writer removes.
"""

import contextlib
import functools
import logging
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from longtail.errors import InputError, LongtailError, OptionError, OutputError
from longtail.graph.live import journal
from longtail.graph.live.journal import Journal, Position, Record
from longtail.graph.live.versions import State
from longtail.graph.store import saved_graph
from longtail.graph.store.folders import (
    JOURNAL,
    checkpoints_in,
    is_live,
    lock,
    new_checkpoint_name,
    refuse_checkpoint,
    sync_folder,
)
from longtail.graph.store.inputs.arrays import from_edges
from longtail.graph.store.snapshot import GraphSnapshot
from longtail.signatures import FilePath
from longtail.tables.files import atomic
from longtail.tables.files.locations import locate, reason

if TYPE_CHECKING:
    from longtail.graph.query.access.changes import Change

#: A journal is *long* once replaying it takes as long as reading its checkpoint, and is no less
#: than this. Lengths count as many vertices and edges of a checkpoint.
_LEAST_LONG = 500_000
#: A commit of more bytes goes straight into a checkpoint, since SQLite's rows are limited.
_MOST_BYTES = 1 << 28


def _length_of(record: Record) -> int:
    return 100 + len(record.changes) // 4 + len(record.columns) // 16


class LiveFolder:
    """An open folder, and the latest version of its graph. One thread at a time may use it.

    Args:
        timeout: How long to wait to become its writer. None opens it for reading.
        directed: The direction that the graph must have, if any. A new one has none by default.
    """

    def __init__(self, path: Path, *, timeout: float | None, directed: bool | None = None) -> None:
        self.path, self.is_writer = path, timeout is not None
        self._position: Position | None = None
        self._length = self._long = 0
        #: Whether a checkpoint is left over. After a failure to name it, it might yet turn out to
        #: be named, until the next commit.
        self._is_untidy = False
        with contextlib.ExitStack() as stack, self._explaining(is_writing=self.is_writer):
            if timeout is not None:
                if not is_live(path):
                    _check_usable(path, directed=directed)
                    path.mkdir(exist_ok=True)
                stack.callback(journal.lock_for_writing(path, timeout).close)
                if not is_live(path):
                    _make_live(path, directed=bool(directed))
            self._journal = Journal(path, is_writer=self.is_writer)
            stack.callback(self._journal.close)
            _check_direction(path, self.catch_up().directed, wanted=directed)
            if self.is_writer:
                self._journal.sync()  # The last writer may have been killed before it could.
                self._tidy()
            self.close = stack.pop_all().close

    @property
    def stamp(self) -> str:
        """A text that tells this version from all others."""
        return "{}+{}".format(*self._position or ())

    @contextlib.contextmanager
    def _explaining(self, *, is_writing: bool) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, pa.ArrowException, UnicodeError) as error:
            raise self._explained(error, is_writing=is_writing) from error

    def _explained(self, error: Exception, *, is_writing: bool) -> LongtailError:
        cause = reason(error) if isinstance(error, OSError) else error
        if is_writing and type(error) is not sqlite3.DatabaseError:  # That one means damage.
            return OutputError(f"Cannot write {self.path}: {cause}. The graph is unchanged.")
        return InputError(f"Cannot read the live graph {self.path}: {cause}.")

    def catch_up(self) -> State:
        """Read what has been committed since it last looked, and return the latest version."""
        try:
            name, records = self._journal.after(self._position)
            while not self._position or name != self._position.checkpoint:
                try:
                    self._start(name, State(saved_graph.load(self.path / name, {})[0]))
                except InputError:  # The writer may have replaced that checkpoint meanwhile.
                    missing, (name, records) = name, self._journal.after(None)
                    if name == missing:
                        raise
        except (OSError, sqlite3.Error) as error:
            raise self._explained(error, is_writing=False) from error
        if records:
            self._replay(records, self._position)
        return self.state

    def _start(self, checkpoint: str, state: State) -> None:
        self.state, self._position = state, Position(checkpoint, 0)
        self._length, self._long = 0, max(_LEAST_LONG, sum(state.sizes))

    def _replay(self, records: list[Record], position: Position) -> None:
        from longtail.graph.live.records import decode
        from longtail.graph.query.access.applying import apply

        view = self.state.view
        try:
            for record in records:
                for change in decode(record):
                    view = apply(view, change)
        except (ValueError, LookupError, TypeError, pa.ArrowException) as error:
            raise InputError(f"The journal of {self.path} is damaged: {error}.") from error
        following = position._replace(commits=position.commits + len(records))
        self.state, self._position = State(None, view), following
        self._length += sum(map(_length_of, records))

    def commit(self, changes: Sequence["Change"], state: State) -> None:
        """Have changes, which lead to `state`, reach the disk. If that fails, call `catch_up`."""
        assert self._position
        try:
            record = _encoder()(changes)
            length = _length_of(record)
            if length > self._long or len(record.changes) + len(record.columns) > _MOST_BYTES:
                self.checkpoint(state)
                return
            self.state, self._position = state, self._journal.append(self._position, record)
        except (sqlite3.Error, UnicodeError) as error:
            raise self._explained(error, is_writing=True) from error
        self._length += length
        if self._is_untidy:
            self._tidy()
        if self._length > self._long:
            try:
                self.checkpoint(state)
            except Exception as error:  # The commit stands, and so must not seem to have failed.
                self._long *= 2
                cause = str(error.__cause__ or error) or type(error).__name__
                logging.getLogger("longtail").warning(f"A checkpoint is put off. {cause}")
                self.catch_up()

    def checkpoint(self, state: State) -> None:
        """Make `state` the folder's graph, with an empty journal."""
        assert self._position
        with self._explaining(is_writing=True):
            name = _write_checkpoint(self.path, state.snapshot)
            self._is_untidy, state = True, _compacted(state)
            self._journal.restart(self._position, name)
        self._start(name, state)
        self._tidy()

    def _tidy(self) -> None:
        """Remove earlier checkpoints, and the tables of the saved graph that it was made from."""
        assert self._position
        self._is_untidy = False
        for each in checkpoints_in(self.path):
            if each.name != self._position.checkpoint:
                shutil.rmtree(each, ignore_errors=True)
        with contextlib.suppress(OSError):
            # A user's own `edges.parquet` is no such table.
            for table in filter(saved_graph.metadata_of, saved_graph.files_in(self.path)):
                table.unlink()
            (self.path / atomic.COMPLETE).unlink()


@functools.cache
def _encoder() -> Callable[[Sequence["Change"]], Record]:
    """`records.encode`. It is imported once, and not by those who only read a checkpoint."""
    from longtail.graph.live.records import encode

    return encode


def _compacted(state: State) -> State:
    """The version with the numbers that its elements have in a checkpoint."""
    if not state.is_written:
        return state
    from longtail.graph.query.access.compaction import compacted

    return State(None, compacted(state.view))


def _write_checkpoint(folder: Path, snapshot: GraphSnapshot) -> str:
    """Write a checkpoint, all the way to the disk, and return its name."""
    name = new_checkpoint_name()
    try:
        saved_graph.write_tables(snapshot, folder / name)
        sync_folder(folder / name)
        sync_folder(folder)
    except BaseException:
        shutil.rmtree(folder / name, ignore_errors=True)
        raise
    return name


def _check_direction(folder: Path, directed: bool, *, wanted: bool | None) -> None:
    if wanted is not None and bool(wanted) != directed:
        raise OptionError(
            f"The graph in {folder} is {'' if directed else 'un'}directed. Leave out directed."
        )


def _check_usable(folder: Path, *, directed: bool | None) -> None:
    """Refuse a place that holds anything but a saved graph, or the start of a live one.

    It comes before any change, so a saved graph that is refused stays as it was.
    """
    refuse_checkpoint(folder)
    if not folder.exists():
        atomic.check_parent(folder)
        return
    if not folder.is_dir():
        raise OptionError(f"{folder} is a file. Name a folder, and add the file with add_edges.")
    for file in folder.iterdir():
        if file.name.startswith((JOURNAL, journal.LOCK, atomic.COMPLETE)):
            continue
        if metadata := saved_graph.metadata_of(file):
            _check_direction(folder, metadata["directed"], wanted=directed)
        elif file not in checkpoints_in(folder) and not is_live(folder):
            raise OptionError(
                f"{folder} holds {file.name}, which is no part of a graph. Name a new folder."
            )


def _make_live(folder: Path, *, directed: bool) -> None:
    """Give a folder its first checkpoint and its journal.

    No save can come between: one is refused as soon as the folder has the writer's lock.
    """
    draft = folder / journal.DRAFT
    if (left := checkpoints_in(folder)) and not draft.exists():
        raise InputError(
            f"{folder} has lost its {JOURNAL}, which has the latest writes. Put that back, or "
            f"read the graph as it was before them with Graph.read('{left[0]}')."
        )
    draft.write_bytes(b"")  # It marks what a crash leaves from here on as safe to remove.
    sync_folder(folder)
    if saved_graph.saved_at(folder):
        snapshot = saved_graph.load(folder, {})[0]
    else:
        snapshot = from_edges([], [], directed=directed)
    name = _write_checkpoint(folder, snapshot)
    with lock(folder, is_writer=True):
        journal.create(folder, name)
    sync_folder(folder)
    sync_folder(folder.resolve().parent)


def open_folder(
    given: FilePath, *, directed: bool | None, read_only: bool, timeout: float
) -> LiveFolder:
    """Check the arguments of `Graph.open`, and open the folder."""
    if not isinstance(given, str | os.PathLike) or not isinstance(path := locate(given), Path):
        raise OptionError(f"A live graph needs a folder on this machine, not {given!r}.")
    if not isinstance(timeout, int | float) or not timeout >= 0:
        raise OptionError(f"timeout must be a number of seconds, not {timeout!r}.")
    if read_only and not is_live(path):
        raise InputError(f"{path} is no live graph. To read a saved one, use Graph.read.")
    return LiveFolder(path.absolute(), timeout=None if read_only else timeout, directed=directed)


def read(folder: Path) -> tuple[State, dict[str, str]]:
    """Return a live graph's latest version, and `{folder: stamp}` as `saved_graph.load` does."""
    with contextlib.closing(LiveFolder(folder, timeout=None)) as live:
        return live.state, {saved_graph.canonical_name(folder): live.stamp}


def save(state: State, folder: Path, known: Mapping[str, str]) -> dict[str, str]:
    """Replace a live graph, as `saved_graph.save` does, unless that would lose a write."""
    place = saved_graph.canonical_name(folder)
    with contextlib.closing(LiveFolder(folder, timeout=0)) as live:
        if known.get(place) != live.stamp:
            raise OutputError(
                f"{folder} is a live graph with writes that this graph lacks, and saving would "
                "lose them. Nothing was saved. Name a new folder, or make this change there, "
                "with Graph.open."
            )
        live.checkpoint(State(state.snapshot))
        return {place: live.stamp}
