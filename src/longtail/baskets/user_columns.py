"""Which columns say whose a row is, on which the privacy of an atlas rests."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Literal

from longtail.baskets import headers
from longtail.baskets.roles import Columns, Roles
from longtail.errors import InputError, OptionError
from longtail.tables.names import listed
from longtail.tables.source import Source
from longtail.tables.values.items import as_list


def user_columns(
    source: Source,
    roles: Roles,
    user: Columns | Literal[False],
    label: str | None,
    *,
    is_needed: bool,
) -> tuple[str, ...]:
    """Those that were named, or else each file's surest.

    A second column of one file is not taken unasked: whoever logs in would count as two people.
    """
    if user is False:
        return ()
    stored = {roles.item, *roles.item_columns, roles.target, label}
    if users := tuple(dict.fromkeys(map(source.find, as_list(user)))):
        if shown := [name for name in users if name in stored]:
            raise OptionError(f"An atlas stores no user ids, so {shown[0]!r} cannot be its items.")
        return users
    is_listed = all(
        headers.is_tag(name) or headers.is_catalogue(name)
        for kind in roles.kinds or [roles]
        if kind.is_typed
        for name in kind.item_names
    )
    is_private = roles.is_typed and not is_listed and not source.is_headless
    surest = _surest_users(source, stored)
    if not surest and (is_private or is_needed):
        source.complete_schemas()
        surest = _surest_users(source, stored)
    if not surest and is_private:
        raise InputError(
            f"Which column of {source.name} holds the users? Without them, what one person typed "
            f"could be published. Its columns are {listed(source.all_columns)}. Name it with "
            "--user, or pass --no-user to build with no privacy rule."
        )
    return tuple(headers.person_columns(name for name in source.seen_columns if name in surest))


def next_user(source: Source, roles: Roles, tried: Collection[str]) -> str | None:
    """The surest column of users that was not `tried`, or None if none is left."""
    taken = [*tried, *replace(roles, keys=()).columns]
    taken += source.in_other_lists(source.seen_columns, [roles.item])
    source.watch(partial(headers.surest_person, taken))
    found = headers.surest_person(taken, source.seen_columns)
    return next(iter(found or headers.surest_person(taken, source.all_columns)), None)


def _surest_users(source: Source, stored: Collection[str | None]) -> set[str]:
    """Each file's surest column of users so far. Reading will notice if a surer one follows."""
    apart = {*stored, *source.in_other_lists(source.seen_columns, stored)}
    surest = []
    for columns in {tuple(columns) for _, columns in source.columns_by_file}:
        found = map(source.spelling, headers.person_columns(columns))
        surest.append([name for name in found if name not in apart][:1])
    # No name is surer than `user`, and a tie goes to the first.
    is_final = all(own and headers.surest_person((), [*own, "user"]) == own for own in surest)
    source.watch(None if is_final else partial(headers.surest_person, apart))
    return {name for own in surest for name in own}
