"""An opened log with its checked options, and how its baskets are read."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from longtail.atlas.building.controls import Controls
from longtail.atlas.building.weighting import check_kinds
from longtail.baskets import advice
from longtail.baskets.gather import CountedBaskets, make_baskets
from longtail.baskets.inference import by_visits, with_next_user
from longtail.baskets.notes import report_baskets
from longtail.baskets.roles import Roles, announce, as_options
from longtail.engine.base import Engine, Run
from longtail.errors import InputError
from longtail.patterns.per_item.partners import Criteria
from longtail.tables.files.locations import Location
from longtail.tables.notes import rows_used
from longtail.tables.source import Source
from longtail.tables.table import LateColumnError
from longtail.tables.values.items import as_list


@dataclass(frozen=True)
class AtlasJob:
    """An opened log, and the checked options with which it becomes an atlas."""

    source: Source
    roles: Roles
    criteria: Criteria
    merge_typos: bool
    controls: Controls
    infer: bool
    engine: Engine
    #: Whether the user named the basket's columns, rather than left them to be inferred.
    basket_is_named: bool
    #: The gap as the user wrote it.
    gap: object
    #: The columns of users that were inferred so far. It is empty if the user named them.
    users_tried: tuple[str, ...]
    #: Decides the roles and criteria anew, once the source has shown all its columns.
    reconsider: Callable[[], tuple[Roles, Criteria]]
    #: How many items were blocked, once the baskets have been read.
    blocked: int = 0

    @property
    def inputs(self) -> list[Location]:
        """The files that no result may replace."""
        return self.source.paths + self.controls.paths

    def read_baskets(self, run: Run) -> tuple[Self, CountedBaskets]:
        """Return the job with the roles that proved right, and the baskets less what is blocked.

        In a log of events, only purchases have a transaction. So a column that was taken for the
        basket by its name is given up if most rows lack it, and the log is read again.
        """
        try:
            baskets = make_baskets(
                run, self.source, self.controls.excluding(run, self.source, self.roles)
            )
        except LateColumnError:
            if not self.source.finds_all_columns():
                raise
            return self._with_all_columns().read_baskets(run)
        except InputError:
            if not self.roles.time_is_guessed:
                raise
            baskets = None  # An error that has another cause will come again.
        # A time that nobody asked for must not cost a row.
        if not baskets or (self.roles.time_is_guessed and baskets.rows.keys() & {"no_time", "bad"}):
            del baskets
            return self._without_time().read_baskets(run)
        rows = baskets.rows
        advice.warn_of_empty_keys(self.source, self.roles, baskets)
        has_few_keys = rows["no_basket"] > rows_used(rows) + rows["no_time"] + rows["old"]
        if not self.basket_is_named and self.roles.users and has_few_keys:
            roles = by_visits(self.source, self.roles)
            if roles.keys != self.roles.keys:
                del baskets
                return self._with_roles(roles).read_baskets(run)
        if job := self._with_other_users(rows["no_user"], rows_used(rows)):
            del baskets
            return job.read_baskets(run)
        self._check_baskets(baskets)
        check_kinds(self.roles, baskets)
        report_baskets(self.source, self.roles, baskets)
        self.controls.warn_of_mistakes(self.roles, baskets)
        if not (entries := self.controls.block):
            return self, baskets
        from longtail.atlas.building.blocking import remove_blocked  # Few builds need it.

        baskets, blocked = remove_blocked(
            run, baskets, self.roles, self.criteria, entries, self.controls.vetoes
        )
        return replace(self, blocked=blocked), baskets

    def announce(self) -> None:
        gap = str(self.gap) if self.roles.cuts_at_gaps and self.roles.keys else None
        announce(self.roles, gap=gap, fold="text" if self.roles.fold else "none")

    def _with_all_columns(self) -> Self:
        """Give up the roles that were inferred from the first rows of JSON."""
        logging.getLogger("longtail").info("Later rows have other keys, so all are read again.")
        roles, criteria = self.reconsider()
        tried = () if self.roles.users and not self.users_tried else roles.users
        job = replace(self, roles=roles, criteria=criteria, users_tried=tried)
        job.announce()
        return job

    def _without_time(self) -> Self:
        logging.getLogger("longtail").info(
            f"Not every row can be read with {self.roles.time!r} as its time, so baskets get no "
            f"order. To insist on it, pass {as_options('time', as_list(self.roles.time))}."
        )
        return replace(self, roles=replace(self.roles, time=None, time_is_guessed=False))

    def _with_roles(self, roles: Roles) -> Self:
        """Give up the inferred basket. A stream cannot be read again, so its user must choose."""
        cause = f"Most rows have no {self.roles.keys[0]!r}"
        if self.source.size is None:
            options = [as_options("basket", roles.keys), as_options("time", as_list(roles.time))]
            raise InputError(
                f"{cause}. Pass {' '.join(filter(None, options))} to read them all, or "
                f"{as_options('basket', self.roles.keys)} to skip those."
            )
        logging.getLogger("longtail").info(f"{cause}, so that is not the basket.")
        job = replace(self, roles=roles)
        job.announce()
        return job

    def _with_other_users(self, guests: int, rows: int) -> Self | None:
        """Give up an inferred column of users that names nobody, as on a site with no log-in.

        If it names anybody it stays, since a person with two devices would count as two.
        """
        if not self.users_tried or 2 * guests <= rows:
            return None
        cause = f"{'No row has' if guests == rows else 'Most rows have no'} {self.roles.users[0]!r}"
        if (roles := with_next_user(self.source, self.roles, self.users_tried)) is None:
            if guests == rows and not self.source.finds_all_columns():
                raise InputError(f"{cause}. Name the users' key with --user, or read from a file.")
            return None
        cure = f"To count devices or other ids as users, pass {as_options('user', roles.users)}."
        if guests < rows:
            logging.getLogger("longtail").warning(f"{cause}. {cure}")
            return None
        if self.source.size is None:
            raise InputError(f"{cause}. {cure}")
        logging.getLogger("longtail").info(f"{cause}, so that is not the user.")
        job = replace(self, roles=roles, users_tried=(*self.users_tried, *roles.users))
        job.announce()
        return job

    def _check_baskets(self, baskets: CountedBaskets) -> None:
        rows, most = baskets.rows, self.roles.max_basket
        if baskets.total and len(baskets.vocabulary.items):
            if self.roles.target and baskets.counts.sum() == baskets.total:
                raise InputError(
                    f"No {self.roles.item!r} leads to a {self.roles.target!r}: no row has both, "
                    "and no target follows an item in its basket. Check --target and --basket."
                )
            advice.refuse_packed_cells(self.source, self.roles, baskets)
            if cure := advice.advise_on_urls(self.roles, baskets):
                if baskets.counts.max() < self.criteria.min_count:
                    raise InputError(cure)
                logging.getLogger("longtail").warning(cure)
            return
        if baskets.oversized:
            cause = f"each has over {most:,} items. Check --basket, or raise --max-basket"
        elif not rows["read"]:
            cause = "it is empty"
        elif rows["unwanted"] == rows["read"]:
            cause = "no row meets --where"
        elif rows["unwanted"] + rows["excluded"] == rows["read"]:
            cause = "--exclude-users leaves no row"
        elif rows["no_weight"]:
            cause = f"every row that is left has the weight 0, by {self.roles.item_weight!r}"
        elif self.source.url_parameter and rows["no_item"] == rows["read"] - rows["unwanted"]:
            cause = f"no URL has {self.source.url_parameter!r}. Check --url-parameter and --item"
        else:
            cause = "every row is broken, or lacks its item, basket or time"
        raise InputError(f"There are no baskets in {self.source.name}: {cause}.")
