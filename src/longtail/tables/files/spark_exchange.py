"""A Spark session, and the scratch folder through which rows go to it and come from it."""

import os
import re
import tempfile
from dataclasses import dataclass
from typing import Any, Self

from longtail.errors import OptionError
from longtail.tables.files.locations import Location, Remote, locate
from longtail.tables.files.paths import FrameParts

_CURE = (
    "Name a folder or URL that this process and all of Spark's executors can read and write, as "
    "the same user: set the environment variable LONGTAIL_SCRATCH, or pass "
    "engine=lt.Ray(scratch=...)."
)
#: Hadoop's names for the filesystems that PyArrow calls otherwise.
_SCHEMES = {"s3": "s3a", "gcs": "gs"}


@dataclass(frozen=True)
class Exchange:
    """Where to put what Spark is to read or write. As the `like` of a result, it means Spark."""

    session: Any
    scratch: Location

    @classmethod
    def of(cls, session: Any, scratch: str | os.PathLike[str] | None) -> Self:
        """With no `scratch`, take LONGTAIL_SCRATCH, or on one machine the temporary folder."""
        scratch = scratch or os.environ.get("LONGTAIL_SCRATCH")
        if not scratch and not _is_local(session):
            raise OptionError(f"A DataFrame of a Spark cluster travels through files. {_CURE}")
        return cls(session, locate(scratch or tempfile.gettempdir()).absolute())

    def __reduce__(self) -> tuple[Any, ...]:
        """A session cannot leave its process, so a graph that was pickled gives Arrow tables."""
        return list, ()

    @property
    def is_surely_shared(self) -> bool:
        return not isinstance(self.scratch, Remote) and _is_local(self.session)

    @property
    def reader(self) -> Any:
        """Whatever the session's settings, a file that is lost must be an error."""
        return self.session.read.options(ignoreMissingFiles=False, ignoreCorruptFiles=False)

    def unshared(self, sign: str) -> OptionError:
        """The error for a scratch folder that some executor does not see, as `sign` shows."""
        return OptionError(f"Spark does not share the folder {self.scratch}: {sign}. {_CURE}")


@dataclass(frozen=True)
class FrameCopy(FrameParts):
    """The parts of a DataFrame, and the way back to its session."""

    exchange: Exchange


def as_url(path: Location) -> str:
    """A path as Spark takes it. With no scheme it would be on the cluster's default filesystem."""
    if not isinstance(path, Remote):
        return f"file://{path}"  # Hadoop takes a path as it stands, so this is not `as_uri`.
    # Azure names its container where the others would have a user and a secret.
    host = path.host if ":" not in path.host.rpartition("@")[0] else path.host.rpartition("@")[2]
    return f"{_SCHEMES.get(path.scheme, path.scheme)}://{host}{path.key}"


def as_pattern(path: Location) -> str:
    """As `as_url`, for Spark's readers, which take every path for a glob."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", as_url(path))


def _is_local(session: Any) -> bool:
    """Whether all executors run on this machine. A server of Spark Connect may be anywhere."""
    is_client = ".connect." in type(session).__module__
    return not is_client and session.sparkContext.master.startswith("local")
