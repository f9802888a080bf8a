"""Where a table has its items: in which columns, and in which shape.

    rows        order,sku           an item in a cell, or several that `split` separates
    lists       1,"['tea', 'jam']"  a printed list in a cell
    wide        1,tea,jam           an item in each of several cells
    one-hot     1,0,2               a column for each item, with flags or quantities
    categories  red,large           the items `colour=red` and `size=large`

A shape is inferred only where the header and the first rows leave no doubt.
"""

import logging
import re
import shlex
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NoReturn

import pyarrow as pa

from longtail.baskets import headers, row_items
from longtail.baskets.headers import CODE, PAGE, PRODUCT, QUERY, TAG
from longtail.baskets.printed_lists import are_lists
from longtail.baskets.roles import Roles
from longtail.baskets.url_items import find_urls
from longtail.errors import InputError, OptionError, one_of
from longtail.tables.formats.header import UNNAMED
from longtail.tables.formats.opening import format_of
from longtail.tables.names import listed, matches, simplify
from longtail.tables.options import ReadOptions
from longtail.tables.source import Source
from longtail.tables.table import LINE
from longtail.tables.values import cells

_SEVERAL_COLUMNS = ("wide", "one-hot", "categories")
_NUMBERED = re.compile(r"\d+")


@dataclass(frozen=True)
class ItemOptions:
    """The keywords that say where the items are. What is None is inferred."""

    item: str | None = None
    split: str | None = None
    shape: str | None = None

    def __post_init__(self) -> None:
        if self.shape is not None:
            one_of("shape", self.shape, ("rows", "lists", *_SEVERAL_COLUMNS))
        if self.split is not None:
            cells.check_separators(self.split)
            if self.shape not in (None, "rows"):
                raise OptionError(f"--split does not go with --shape {self.shape}.")


def find_items(
    source: Source,
    reading: ReadOptions,
    given: ItemOptions,
    taken: Collection[str],
    *,
    private: bool,
) -> Roles:
    """Decide the roles that concern items.

    Args:
        taken: The columns that the user named for other roles.
        private: Whether columns of users must be kept from becoming items.
    """
    item = None if given.item is None else str(given.item)
    if item is None and source.url_parameter and given.shape not in _SEVERAL_COLUMNS:
        item = find_urls(source, taken, option="item")
    if item is None and not source.is_headless:
        if given.shape in _SEVERAL_COLUMNS:
            free = [name for name in source.all_columns if name not in taken]
            return _of_columns(
                source, given.shape, _without_keys(source, given.shape, free), private
            )
        found = _usual_items(source, taken)
        if given == ItemOptions() and (flags := _plain_one_hot(source, found, taken)):
            return _of_columns(source, "one-hot", flags, private)
        item = found[0] if len(found) == 1 else _ask_for_items(source, found, taken)
    if item is None:
        item = LINE
    elif ("*" in item and item not in source.all_columns) or given.shape in _SEVERAL_COLUMNS:
        if given.split is not None or given.shape in ("rows", "lists"):
            raise OptionError(f"--item {item!r} takes each cell as it is. Name one column instead.")
        columns = [name for name in _matching(source, item) if name not in taken]
        return _of_columns(source, given.shape or "wide", columns, private, name=item)
    return _of_column(source, reading, source.decoded(item), given)


def _of_column(source: Source, reading: ReadOptions, item: str, given: ItemOptions) -> Roles:
    """The roles of one column of items, whose cells may hold several."""
    kind, split = source.type_of(item), given.split
    if kind != cells.TEXT:
        if split is not None:
            raise OptionError(f"--split cuts text, but {item!r} holds {kind}.")
        return Roles(item)
    # Commas alone would leave a list's brackets and quotes on its items.
    may_be_lists = given.shape is None and split in (None, ",")
    if given.shape == "lists" or (may_be_lists and are_lists(_first_cells(source, item))):
        return Roles(item, shape="lists")
    if not source.is_headless or source.url_parameter:
        return Roles(item, shape=given.shape, packed=split is not None, split=split)
    split = split or reading.separator or _separator_of_lines(source, reading)
    quoting = split != "\t" if reading.quoting is None else reading.quoting
    quoted = bool(source.paths) and quoting and split is not None and len(split) == 1
    return Roles(item, shape=given.shape, packed=True, split=split, quoted=quoted)


def _first_cells(source: Source, column: str) -> pa.Array:
    return cells.plain(source.first_rows([column])[column])


def _separator_of_lines(source: Source, reading: ReadOptions) -> str | None:
    """What separates the items of a file's lines, or None for blanks."""
    if not source.paths:
        return None
    lines = [re.sub('"[^"]*"', "x", line) for line in _first_cells(source, LINE).to_pylist()]
    named = format_of(source.files[0], reading)
    marks = {"csv": ",;\t|", "tsv": "\t,;|"}.get(named or "", ",;|")
    holding = {mark: sum(mark in line for line in lines) for mark in marks}
    mark = max(marks, key=holding.__getitem__)
    if named in ("csv", "tsv"):
        return mark if holding[mark] else None
    question = (
        f"Most lines of {source.name} have {mark!r}. If that separates the items, pass "
        f"--split '{mark}', and if blanks do, --split '\\s+'."
    )
    # A mark with a blank after it may be prose, whose words are the items.
    if 2 * sum(bool(re.search(rf"[{mark}]\S", line)) for line in lines) > len(lines):
        raise InputError(question)
    if 2 * holding[mark] > len(lines):
        logging.getLogger("longtail").warning(question)
    return None


def _of_columns(
    source: Source, shape: str, columns: list[str], private: bool, name: str | None = None
) -> Roles:
    """The roles of several columns of items, which go by `name`, or else by a list of them."""
    if private and (persons := headers.person_columns(columns)):
        # `cookie` and `phone` are also goods. Flags say only whether a basket has them.
        first = source.first_rows(persons) if shape == "one-hot" else {}
        goods = [name for name in first if row_items.OTHER not in row_items.flag_kinds(first[name])]
        columns = [name for name in columns if name not in persons or name in goods]
    if not columns:
        raise InputError(f"{source.name} has no columns left for the items of --shape {shape}.")
    if repeated := [name for name, count in Counter(source.columns).items() if count > 1]:
        for each in set(repeated) & set(columns):
            source.find(each)  # This refuses it.
    if source.url_parameter:
        columns = list(dict.fromkeys(map(source.decoded, columns)))
    shown = columns if len(columns) <= 6 else [*columns[:3], "...", columns[-1]]
    return Roles(name or ", ".join(shown), shape=shape, item_columns=tuple(columns))


def _matching(source: Source, pattern: str) -> list[str]:
    """The columns that a name stands for, in which `*` is any text."""
    if "*" not in pattern:
        return [source.find(pattern)]
    only_stars = re.sub(r"([\[?])", r"[\1]", pattern.casefold())
    found = [name for name in source.all_columns if fnmatchcase(name.casefold(), only_stars)]
    return found or [source.find(pattern)]


def _usual_items(source: Source, taken: Collection[str]) -> list[str]:
    """The columns, or patterns for them, that are named like items. Several leave a doubt."""
    names = [name for name in source.columns if name not in taken]
    if shopify := _shopify_items(source):
        return [shopify]
    numbered = Counter(_NUMBERED.sub("*", name) for name in names if _NUMBERED.search(name))
    families = [
        name for name, size in numbered.items() if size > 1 or "actiondetails" in name.lower()
    ]
    nested = [name for name in names if headers.leaf(name) != name and not _NUMBERED.search(name)]
    flat = [name for name in source.columns if headers.leaf(name) == name]
    kinds = (QUERY, TAG, f"{CODE} {PRODUCT}")
    lists = [name for name in source.list_columns if name in flat]
    found = _named_like(flat, kinds) or lists or _named_like([*nested, *families], kinds)
    if found and all(name in flat and headers.is_tag(name) for name in found):
        # An order's own tags are no likelier its items than the goods in its list.
        found += _named_like(list(filter(source.lists_of, nested)), [CODE])
    found = found or source.list_columns or _named_like([*flat, *nested, *families], [PAGE])
    found = [name for name in found if name not in taken] or found
    if len(found) > 1 and not any("*" in name for name in found):
        first = source.first_rows(found)
        found = [name for name in found if cells.present(cells.plain(first[name])).any()] or found
    return found


def _named_like(names: Sequence[str], kinds: Sequence[str]) -> list[str]:
    return [name for usual in kinds if (name := headers.find_usual(names, usual))]


def _shopify_items(source: Source) -> str | None:
    """In Shopify's orders, the tags are the order's, and many shops give their goods no SKU."""
    if not headers.shopify_order(source.columns):
        return None
    found = [*matches("Lineitem sku", source.columns), *matches("Lineitem name", source.columns)]
    first = source.first_rows(found)
    filled = {name: int(cells.present(cells.plain(first[name])).sum()) for name in found}
    return next(name for name in found if 2 * filled[name] >= max(filled.values()))


def _plain_one_hot(source: Source, usual: list[str], taken: Collection[str]) -> list[str]:
    """The columns of items, if all but the keys hold only flags. An item may be named `tag`."""
    if usual and not ("*" not in usual[0] and _are_flags(source.first_rows(usual[:1]))):
        return []
    columns = _without_keys(source, "one-hot", [c for c in source.columns if c not in taken])
    # Of a column named like items and just one other, 0 and 1 may as well be codes.
    if len(columns) < 2 + bool(usual) or any(name not in columns for name in usual):
        return []
    first = source.first_rows(columns)
    has_both = {row_items.ONE} < _kinds_in(first)
    return columns if _are_flags(first) and has_both else []


def _kinds_in(columns: dict[str, pa.Array]) -> set[int]:
    return {kind for each in columns.values() for kind in row_items.flag_kinds(each).tolist()}


def _are_flags(columns: dict[str, pa.Array]) -> bool:
    """The first few cells rule out most columns, and spare a look at every distinct value."""
    flags = {row_items.EMPTY, row_items.ZERO, row_items.ONE}
    return all(
        _kinds_in({name: column[rows] for name, column in columns.items()}) <= flags
        for rows in (slice(16), slice(None))
    )


def _without_keys(source: Source, shape: str, columns: list[str]) -> list[str]:
    """Leave out the columns that say which basket a row is, whose, or when."""
    first = source.first_rows(columns) if columns else {}

    def is_key(name: str) -> bool:
        is_first = name == source.columns[0]
        if is_first and simplify(name) in (simplify(f"{UNNAMED}1"), "unnamed0"):
            return True  # The index of a frame.
        is_id, is_usual = headers.is_id(name), headers.names_a_basket_or_its_facts(name)
        if shape == "wide":
            # In `item_id_1`, the number is last. In `item_1_id` it is not.
            return (is_id or is_usual) and not _NUMBERED.search(name)
        if shape == "categories":
            is_unique = is_id and len(first[name].unique()) == len(first[name])
            return (is_first and (is_id or headers.is_basket(name))) or is_unique
        # `date`, `cookie` and `post` may be goods, so the cells decide.
        is_text = row_items.OTHER in _kinds_in({name: first[name]})
        if is_first:
            return is_id or is_text or (is_usual and not _are_flags({name: first[name]}))
        return is_id or (is_usual and is_text)

    return [name for name in columns if not is_key(name)]


def _ask_for_items(source: Source, found: list[str], taken: Collection[str]) -> NoReturn:
    question = f"Which column of {source.name} holds the items?"
    if found:
        choices = " or ".join(f"--item {shlex.quote(name)}" for name in found)
        raise InputError(f"{question} Pass {choices}.")
    question += f" Its columns are {listed(source.columns)}. Name it with --item"
    columns = _without_keys(source, "one-hot", [c for c in source.columns if c not in taken])
    if len(columns) > 1 and row_items.OTHER not in _kinds_in(source.first_rows(columns)):
        raise InputError(
            f"{question}. If each column is an item, and a number above 0 puts it in the row's "
            "basket, pass --shape one-hot instead."
        )
    raise InputError(
        f"{question}. Or, if each row is a basket, pass --lines if there is no header, --shape "
        "wide if each cell is an item, or --shape categories for items such as colour=red."
    )
