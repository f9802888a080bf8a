"""The store of a run on a cluster: files in a folder that every node sees.

Blocks are not kept in Ray's object store. There, what a task puts is lost with its worker, small
results live in the driver, and a reducer cannot fetch a part of an object. In a shared folder a
block outlives its worker and its node, so a loss costs only the tasks that were running.

A task appends all its blocks to one new file. A repeated task writes another, and only the one
whose handles reach the driver is ever read. The driver deletes a file when its last handle goes.
"""

import contextlib
import io
import os
import socket
import tempfile
import threading
import uuid
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, Generic, NamedTuple

import numpy as np

from longtail.engine.base import Block, ByteBlock, ClusterError, Value
from longtail.engine.memory import size_of
from longtail.engine.remote import packing
from longtail.kernels import arrow
from longtail.kernels.arrays import Bytes
from longtail.tables.files import temporary
from longtail.tables.files.locations import Location, Remote, locate, reason

#: From this size on, bytes are read into Arrow's memory, and below it into NumPy's.
_LARGE = 1 << 17


class ScratchStore:
    """A `Store` in a shared folder. It and its handles can be sent to any worker."""

    def __init__(self, folder: Location) -> None:
        self.folder = folder

    def put(self, value: Value) -> Block[Value]:
        return _StoredBlock(*self._append(packing.pieces(value)), size_of(value))

    share = put

    def put_checked(self, value: Value) -> "CheckedBlock[Value]":
        """As `put`, with a checksum."""
        checksum = 0

        def summed() -> Iterator[memoryview]:
            nonlocal checksum
            for piece in packing.pieces(value):
                checksum = zlib.crc32(piece, checksum)
                yield piece

        return CheckedBlock(*self._append(summed()), checksum)

    def put_bytes(self, data: Bytes) -> ByteBlock:
        return _StoredBytes(*self._append([data.data])[:2])

    def check(self) -> None:
        """Ray stops a task by raising KeyboardInterrupt in it."""

    def lease(self) -> object:
        """In the driver, return something that keeps the folder for as long as it lives."""
        weakref.finalize(lease := _Lease(), _owners[self.folder.name].removal.pop_all().close)
        return lease

    def _append(self, pieces: Iterable[memoryview]) -> tuple["BlockFile", int, int]:
        if _task is not None:
            return _task.append(self.folder, pieces)
        with contextlib.closing(_BlockWriter()) as writer:
            return writer.append(self.folder, pieces)


class _Lease:
    """Only the driver's own holds a folder. A copy that goes to a worker does nothing."""


class BlockFile:
    """A file of blocks. The driver has one such object for each, and deletes the file with it."""

    __slots__ = ("__weakref__", "folder", "name")

    def __init__(self, folder: Location, name: str) -> None:
        self.folder, self.name = folder, name

    def __reduce__(self) -> tuple[Any, ...]:
        return _file, (self.folder, self.name)

    def read(self, start: int, length: int) -> Bytes:
        if _task is not None and _task.files and _task.files[-1].name == self.name:
            _task.close()  # An object store shows a file only once it is closed.
        # A reducer comes here for each of its many small pieces, so every microsecond counts.
        data = np.empty(length, np.uint8) if length < _LARGE else arrow.empty(length, np.uint8)
        try:
            with self._open() as file:
                file.seek(start)
                left = data.data
                while left:
                    if not (count := file.readinto(left)):
                        raise OSError("a file in it was cut short")
                    left = left[count:]
        except OSError as error:
            raise _unusable(self.folder, error) from None
        return data

    def _open(self) -> Any:
        if isinstance(self.folder, Remote):
            return (self.folder / self.name).open("rb")
        return io.FileIO(f"{self.folder}/{self.name}")


class _BlockWriter:
    """Appends to a file, and after `close` to a new one."""

    def __init__(self) -> None:
        self.files: list[BlockFile] = []
        self._stream: Any = None
        self._size = 0

    def append(self, folder: Location, pieces: Iterable[memoryview]) -> tuple[BlockFile, int, int]:
        """Return the file, and the start and length of the pieces in it."""
        with _explain_errors(folder):
            if self._stream is None:
                self.files.append(_file(folder, uuid.uuid4().hex))
                self._stream, self._size = (folder / self.files[-1].name).open("wb"), 0
            start = self._size
            self._size += sum(map(self._stream.write, pieces))
        return self.files[-1], start, self._size - start

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            with _explain_errors(self.files[-1].folder):
                stream.close()


@dataclass(slots=True)
class _StoredBlock(Generic[Value]):
    """A handle on a packed value: its place in a file, and its size when unpacked."""

    file: BlockFile
    start: int
    length: int
    size: int
    #: In a block that a step's function holds, the value once it has been read.
    kept: list[Value] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _stored, (self.file, self.start, self.length, self.size)

    def get(self) -> Value:
        if self.kept:
            return self.kept[0]
        value: Value = packing.unpack(self.file.read(self.start, self.length))
        if self.kept is not None:
            self.kept.append(value)
        return value


class CheckedBlock(NamedTuple, Generic[Value]):
    """A handle on a value that is read long after it was written, if at all."""

    file: BlockFile
    start: int
    length: int
    checksum: int

    def get_if_sound(self) -> Value | None:
        """The value, or None if it has been lost or damaged."""
        try:
            data = self.file.read(self.start, self.length)
        except ClusterError:
            return None
        return packing.unpack(data) if zlib.crc32(data.data) == self.checksum else None


class _StoredBytes(NamedTuple):
    file: BlockFile
    position: int

    def get(self, start: int, stop: int) -> Bytes:
        return self.file.read(self.position + start, stop - start)


class _Owner:
    """The driver's side of a folder: it deletes each file that is no longer needed."""

    def __init__(self, folder: Location, removal: contextlib.ExitStack) -> None:
        self._folder, self.removal = folder, removal
        self._files = weakref.WeakValueDictionary[str, BlockFile]()
        # A finaliser may run at any moment, and must neither wait nor take a lock.
        self._unwanted = SimpleQueue[str | None]()
        self._sweeper = threading.Thread(target=self._sweep, name="longtail-sweeper", daemon=True)
        self._sweeper.start()

    def file(self, name: str) -> BlockFile:
        if (file := self._files.get(name)) is None:
            file = self._files[name] = BlockFile(self._folder, name)
            weakref.finalize(file, self._unwanted.put, name)
        return file

    def close(self) -> None:
        self._unwanted.put(None)
        self._sweeper.join()

    def _sweep(self) -> None:
        for name in iter(self._unwanted.get, None):
            with contextlib.suppress(OSError):
                (self._folder / name).unlink()


#: In a driver, the folders of its runs. In a worker, the task that it runs, and whether it is
#: unpacking a step's function.
_owners: dict[str, _Owner] = {}
_task: _BlockWriter | None = None
_is_keeping = False


@contextmanager
def opened(parent: str | os.PathLike[str] | None) -> Iterator[ScratchStore]:
    """Make a private folder for a run. Remove it afterwards, unless it has been leased."""
    place = locate(parent or tempfile.gettempdir()).absolute()
    with contextlib.ExitStack() as held:
        with _explain_errors(place / "new"):
            folder = held.enter_context(temporary.scratch_folder(place))
        _owners[folder.name] = _Owner(folder, held)
        held.callback(lambda: _owners.pop(folder.name).close())
        yield ScratchStore(folder)


@contextmanager
def as_task() -> Iterator[list[BlockFile]]:
    """Gather the blocks that are put meanwhile in as few files as can be. Yield those files."""
    global _task
    with contextlib.closing(writer := _BlockWriter()):
        _task = writer
        try:
            yield writer.files
        finally:
            _task = None


def unpack_keeping(data: Bytes) -> Any:
    """Unpack a step's function. Every task needs the blocks in it, so each is read only once."""
    global _is_keeping
    _is_keeping = True
    try:
        return packing.unpack(data)
    finally:
        _is_keeping = False


def _file(folder: Location, name: str) -> BlockFile:
    owner = _owners.get(folder.name)
    return owner.file(name) if owner else BlockFile(folder, name)


def _stored(file: BlockFile, start: int, length: int, size: int) -> Block[Any]:
    return _StoredBlock(file, start, length, size, [] if _is_keeping else None)


@contextmanager
def _explain_errors(folder: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unusable(folder, error) from None


def _unusable(folder: Location, error: OSError) -> ClusterError:
    return ClusterError(
        f"{socket.gethostname()} cannot use the scratch folder {folder.parent}: {reason(error)}. "
        "Name a folder or URL that all nodes can write with --scratch."
    )
