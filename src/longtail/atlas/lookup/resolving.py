"""Which item of an atlas is meant by what a user typed, and what to say if there is none."""

from typing import Any

import numpy as np

from longtail.atlas.lookup import names, typed
from longtail.atlas.lookup.columns import least
from longtail.atlas.lookup.prefixes import PrefixIndex
from longtail.atlas.lookup.reader import AtlasReader, by_users, keys
from longtail.atlas.lookup.suggesting import suggestions
from longtail.errors import OptionError, UnknownItemError
from longtail.kernels import arrow
from longtail.kernels.arrays import NO_IDS, Array, distinct
from longtail.tables.values.items import TARGET_MARK, as_type

_MOST_NAMED, _MOST_OFFERED = 5, 3
#: How many items with the same letters and digits as a text are compared with it.
_MOST_ALIKE = 8
#: Before a text, this asks for the target, and not for an item of the same text.
_AS_TARGET = "target="


def find(reader: AtlasReader, item: Any) -> int:
    """The id of an item, given as itself, in another spelling of it, or by its label."""
    if (found := find_if_known(reader, item)) is None:
        raise _unknown(reader, item)
    return found


def find_if_known(reader: AtlasReader, item: Any) -> int | None:
    """The same, or None for an unknown item."""
    found = _meanings(reader, item)
    if len(found) > 1:
        named = ", ".join(map(repr, reader.values("item", np.array(found[:_MOST_NAMED]))))
        raise OptionError(f"{len(found)} items have the label {item!r}. Ask for one: {named}.")
    return found[0] if found else None


def find_all(reader: AtlasReader, items: list[Any]) -> Array:
    """The sorted ids of the known items. A label, or a text of both kinds, stands for each."""
    items = without_repeats(items)
    found = [each for item in items for each in _meanings(reader, item)]
    if reader.has_targets:
        found += [each for item in items for each in _targets(reader, item)]
    return distinct(np.array(found, np.int64))


def without_repeats(items: list[Any]) -> list[Any]:
    """Each text once. Other things stay, since they may not be hashable."""
    others = [item for item in items if not isinstance(item, str)]
    return [*dict.fromkeys(item for item in items if isinstance(item, str)), *others]


def spellings(reader: AtlasReader) -> PrefixIndex:
    """Each merged spelling and each alias, with the item that it stands for."""
    table = reader.query("SELECT spelling, item_id FROM spellings")
    return PrefixIndex(table["spelling"], arrow.numbers(table["item_id"], np.int32))


def aliases(reader: AtlasReader) -> Array:
    """For each item that is a typo the item that was meant, and for the others −1."""
    table = reader.query(_ALIASES)
    meant = np.full(reader.facts["items"], -1, np.int32)
    meant[arrow.numbers(table["id"], np.int32)] = arrow.numbers(table["item_id"], np.int32)
    return meant


_ALIASES = """
    SELECT id, item_id FROM spellings JOIN items ON key::VARCHAR = spelling WHERE NOT merged"""


def meant_by(reader: AtlasReader, item: int) -> int | None:
    """The id of which an id is a typo, or None."""
    if reader.in_memory:
        return None if (meant := int(reader.cached(aliases)[item])) < 0 else meant
    found = reader.query(f"{_ALIASES} AND id = {item}")["item_id"]
    return found[0].as_py() if len(found) else None


def labels(reader: AtlasReader) -> PrefixIndex:
    """Each label in lower case, with its items from the most frequent."""
    table = reader.query("""
        SELECT lower(label) AS text, id FROM items WHERE label NOTNULL ORDER BY count DESC, id""")
    return PrefixIndex(table["text"], arrow.numbers(table["id"], np.int32))


def _meanings(reader: AtlasReader, item: Any) -> list[int]:
    """The ids that an item may stand for: one, none, or all that share a label."""
    # The usual case needs no conversion, which would take most of a loaded look-up's time.
    is_plain = isinstance(item, str) and reader.has_text_keys and _is_unicode(item)
    key = item if is_plain else as_type(item, reader.key_type)
    if reader.has_targets and isinstance(key, str) and key.startswith(_AS_TARGET):
        return _targets(reader, key.removeprefix(_AS_TARGET))
    if key is not None and (found := reader.id_of(key)) is not None:
        return [found]
    is_folded = reader.facts["fold"] == "text"
    if isinstance(key, str):
        for each in _keys(key) if is_folded else [key.strip()]:
            if each != key and (found := reader.id_of(each)) is not None:
                return [found]
            if len(meant := reader.cached(spellings).equal(each)):
                return [int(meant[0])]
    if reader.has_targets and (named := _targets(reader, key)):
        return named
    if reader.facts["label"] and isinstance(item, str):
        labelled = reader.cached(labels).equal(typed.lowered(item.strip()))
        if len(labelled):
            return list(labelled.tolist())
    return _respelled(reader, key) if is_folded and isinstance(key, str) else []


def _targets(reader: AtlasReader, item: Any) -> list[int]:
    """The target that is so written, or failing that so folded, if there is one."""
    if (text := as_type(item, reader.key_type)) is None:
        return []
    for key in dict.fromkeys(TARGET_MARK + each for each in (text, text.strip(), *_keys(text))):
        if (found := reader.id_of(key)) is not None:
            return [found]
        if len(meant := reader.cached(spellings).equal(key)):
            return [int(meant[0])]
    return []


def _is_unicode(text: str) -> bool:
    """A lone surrogate is not, and no file can hold one."""
    return text.isascii() or text.encode(errors="replace").decode() == text


def _keys(text: str) -> list[str]:
    """The keys that a text may have, the last being its folded form.

    A stored atlas may have keys that are only in lower case, with `maße` beside `masse`.
    """
    if text.isascii():
        return [typed.folded(text)]
    return [typed.lowered(typed.with_single_blanks(text)), typed.folded(text)]


def _respelled(reader: AtlasReader, text: str) -> list[int]:
    """The item that differs only in what is safely folded, if there is just one."""
    if len(text) > names.LONGEST:
        return []
    ranks = [
        rank
        for found in names.with_same_letters(reader, typed.as_words(text))
        for rank in (found if len(found) <= _MOST_ALIKE else least(found, _MOST_ALIKE)).tolist()
    ]
    if not ranks:
        return []
    own, order, key_of = (
        typed.squashed(typed.folded(text)),
        reader.cached(by_users),
        reader.cached(keys).at,
    )
    alike = [
        item
        for item in map(order.item, set(ranks))
        if typed.squashed(typed.folded(key_of(item))) == own
    ]
    return alike if len(alike) == 1 else []


def _unknown(reader: AtlasReader, item: Any) -> UnknownItemError:
    """The error for an item that the atlas lacks, which offers near ones."""
    is_text = isinstance(item, str) and item.strip()
    near = suggestions(reader, item, _MOST_OFFERED, enough=1) if is_text else NO_IDS
    offered, facts = reader.values("item", near), reader.facts
    rule = f"in at least {facts['min_count']} baskets"
    rule += f", from at least {facts['min_users']} users" if facts["user"] else ""
    hint = f" Did you mean {' or '.join(map(repr, offered))}?" if offered else ""
    return UnknownItemError(f"{item!r} is not in the atlas, which holds the items {rule}.{hint}")
