"""What a new atlas may replace, and what is too little to publish. `force` lifts each rule."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from longtail.atlas import file
from longtail.baskets.headers import person_columns
from longtail.baskets.roles import as_options
from longtail.errors import AtlasError, InputError, OutputError
from longtail.tables.files import atomic

#: An atlas is not replaced by one from under this share of its rows.
_LEAST_SHARE = 0.1
_SKIPPED_ROWS = (
    "rows_filtered",
    "rows_excluded",
    "rows_too_old",
    "rows_broken",
    "rows_without_item",
    "rows_without_basket",
    "rows_without_time",
    "rows_without_weight",
)


class Target:
    """Where an atlas is to be published. A file there that is no atlas is refused at once.

    Args:
        columns: Those of the log.
    """

    def __init__(self, path: Path, columns: Sequence[str], *, force: bool) -> None:
        self.path, self._columns, self._force = path, columns, force
        self._rows_before = 0 if force else _check_replaceable(path)

    def check(self, facts: Mapping[str, Any]) -> None:
        """Refuse an atlas with these facts if it is empty, or would replace a far larger one."""
        if not (facts["items"] or self._force):
            raise InputError(
                f"The atlas would be empty: {_why_empty(self._columns, facts)}. Pass --force to "
                "write it all the same."
            )
        if (rows := rows_kept(facts)) < _LEAST_SHARE * self._rows_before:
            raise OutputError(
                f"{self.path} was built from {self._rows_before:,} rows, and this log gives only "
                f"{rows:,}{' within --last' * bool(facts['rows_too_old'])}. "
                "If the log is whole, pass --force to replace it."
            )

    def check_again(self, facts: Mapping[str, Any]) -> None:
        """The same, on a new look at the file, which may have changed during the build."""
        Target(self.path, self._columns, force=self._force).check(facts)


def _check_replaceable(path: Path) -> int:
    """Refuse a file that is not plainly an atlas. Return how many rows it was made from."""
    if not path.exists() or not path.stat().st_size:
        return 0
    advice = "Name another file, or pass --force to replace it."
    if not file.is_database(path):
        raise OutputError(f"{path} is no atlas. {advice}")
    try:
        facts, tables = _as_last_saved(path)
    except AtlasError as error:
        raise OutputError(
            f"{path} cannot be read, so it may be no atlas: it is damaged, or another program has "
            f"it open for writing. {advice}"
        ) from error
    if "format_version" not in facts:
        raise OutputError(f"{path} is a DuckDB database but no atlas. {advice}")
    if own := sorted(tables - file.TABLES):
        raise OutputError(f"The atlas {path} also holds your {', '.join(own)}. {advice}")
    return rows_kept(facts)


def _why_empty(columns: Sequence[str], facts: Mapping[str, Any]) -> str:
    cause = f"of its {facts['items_seen']:,} item(s), none "
    cause += "but addresses " * bool(facts["items_withheld"])
    cause += f"is in {facts['min_count']:,} baskets (--min-count)"
    if facts["user"]:
        cause += f" of {facts['min_users']:,} users (--min-users)"
    if facts["items_blocked"]:
        cause += f". --block took out {facts['items_blocked']:,} more"
    if facts["rows_too_old"]:
        cause += f". --last kept only {facts['rows_kept']:,} row(s)"
    if facts["rows_without_user"]:
        cause += f". {facts['rows_without_user']:,} row(s) have no user"
        used = facts["user_columns"]
        if others := [name for name in person_columns(columns) if name not in used]:
            cause += f". To take theirs from another, pass {as_options('user', [*used, others[0]])}"
    return cause


def rows_kept(facts: Mapping[str, Any]) -> int:
    """How many of the rows that were read went into baskets."""
    return int(facts.get("rows", 0) - sum(facts.get(fact, 0) for fact in _SKIPPED_ROWS))


def _as_last_saved(path: Path) -> tuple[dict[str, Any], set[str]]:
    """A database's facts and tables, without the edits that a killed client left in its log.

    DuckDB finds that log by the file's name, and a client's lock by the file itself. So a second
    name shows the one and not the other.
    """
    if not any(log.exists() for log in file.write_ahead_logs(path)):
        return file.contents(path)
    with atomic.drafting(path) as folder:
        assert isinstance(folder, Path)
        os.link(path.resolve(), folder / "link")
        return file.contents(folder / "link")
