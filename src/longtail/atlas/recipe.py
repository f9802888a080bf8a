"""The options that decide an atlas, which `build` and `evaluate` share."""

import os
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal, Self, Unpack

import pyarrow as pa

from longtail.atlas.spelling import read_vetoes
from longtail.baskets.gather import Gathered, gather_baskets
from longtail.baskets.roles import Columns, Roles, announce, open_log
from longtail.engine.base import Engine, Run
from longtail.engine.threads import chosen_engine
from longtail.errors import InputError, OptionError, one_of, whole_number
from longtail.patterns.partners import Rules
from longtail.tables import cells, times
from longtail.tables.options import Reading, ReadKeywords
from longtail.tables.source import Source


@dataclass(frozen=True)
class Recipe:
    source: Source
    roles: Roles
    rules: Rules
    merge_typos: bool
    veto: Any
    infer: bool
    engine: Engine

    @classmethod
    def of(
        cls,
        source: Any,
        dated: bool,
        /,
        *,
        item: str | None = None,
        basket: Columns = None,
        user: str | Literal[False] | None = None,
        time: str | None = None,
        gap: str | timedelta = "30m",
        time_format: str | None = None,
        split: str | None = None,
        label: str | None = None,
        fold: str = "auto",
        merge_typos: bool = False,
        veto: Any = None,
        infer: bool = True,
        min_count: int = 2,
        k: int = 50,
        max_basket: int = 2000,
        engine: Engine | None = None,
        **reading: Unpack[ReadKeywords],
    ) -> Self:
        """Check the options and open the log. If it must be `dated`, its roles have a time."""
        one_of("fold", fold, ("auto", "text", "none"))
        k, min_count = whole_number("k", k), whole_number("min_count", min_count)
        cuts: dict[str, Any] = {
            "gap": times.parse_gap(gap),
            "time_format": time_format,
            "max_basket": whole_number("max_basket", max_basket),
        }
        opened, roles = open_log(
            source,
            Reading(**reading),
            basket=basket,
            item=item,
            split=split,
            user=user,
            time=time,
            label=label,
            fold=fold,
            dated=dated,
        )
        if merge_typos and not roles.fold:
            raise OptionError(
                f"--merge-typos is for typed text, and {roles.item!r} is read as codes. "
                "If people typed it, pass --fold text."
            )
        folding = f"fold: {'text' if roles.fold else 'none'}"
        announce(roles, *[f"gap: {gap}"] * bool(roles.time and roles.keys), folding)
        rules = Rules(k, k, True, min_count, 2 if roles.user else 0)
        return cls(
            opened, replace(roles, **cuts), rules, merge_typos, veto, infer, chosen_engine(engine)
        )

    @property
    def inputs(self) -> list[Path]:
        """The files that no result may replace."""
        is_file = isinstance(self.veto, str | os.PathLike)
        return self.source.paths + ([Path(self.veto).expanduser()] if is_file else [])

    def vetoes(self, run: Run) -> pa.Array:
        return pa.nulls(0, cells.TEXT) if self.veto is None else read_vetoes(run, self.veto)

    def gather(self, run: Run) -> Gathered:
        """An atlas of nothing is a mistake, and must not replace a good one."""
        gathered = gather_baskets(run, self.source, self.roles)
        rows, most = gathered.rows, self.roles.max_basket
        if gathered.total and len(gathered.vocabulary.items):
            return gathered
        if gathered.oversized:
            cause = f"each has over {most:,} items. Check --basket, or raise --max-basket"
        elif not rows["read"]:
            cause = "it is empty"
        elif rows["unwanted"] == rows["read"]:
            cause = "no row meets --where"
        else:
            cause = "every row is broken, or lacks its item or basket"
        raise InputError(f"There are no baskets in {self.source.name}: {cause}.")
