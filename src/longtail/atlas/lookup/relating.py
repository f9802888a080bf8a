"""The steps of `Atlas.related`: find what was given, get its list, filter, cut and pad it."""

from typing import Any

import numpy as np

from longtail.atlas.lookup import guessing, resolving, typed
from longtail.atlas.lookup.baskets import complete_basket
from longtail.atlas.lookup.listed import NEIGHBOURS, NOTHING, POPULAR, TYPO, WORDS, Filter, Listed
from longtail.atlas.lookup.reader import AtlasReader, by_count, users
from longtail.errors import OptionError, whole_number
from longtail.kernels.arrays import Array, Ids, among, distinct
from longtail.tables.values.items import as_list

#: Of a basket with no known item, this many are guessed at.
_MOST_GUESSED = 5
#: Towards popularity, an item's users count for at most this many times the usual baskets each.
_MOST_REPEATS, _USUAL_AMONG = 3, 100


def related(
    reader: AtlasReader,
    items: object,
    n: int = 10,
    *,
    guess: bool = False,
    fill: bool = False,
    exclude: object = (),
    only: object = None,
    explain: bool = False,
) -> Listed:
    """The list that `Atlas.related` shows. Its reasons are to be read only with `explain`."""
    n = whole_number("n", n, least=0)
    asked = [items] if items is None or isinstance(items, str) else as_list(items)
    if not asked:
        raise OptionError("Name at least one item.")
    reader.note_look_up()
    given = _given(reader, asked, pass_over=guess)
    excluded = as_list(exclude)
    if len(given) == 1 and not (guess or fill or excluded) and only is None:
        listed = Listed(*reader.list_of("related", given[0], n))
    else:
        wanted = _filter(reader, given, excluded, only)
        listed = _best(reader, asked, given, n, wanted, guess=guess)
        if fill and len(listed.ids) < n:
            listed = listed.followed_by(_padding(reader, n - len(listed.ids), wanted, listed.ids))
    return _with_reasons(reader, given, listed) if explain and not reader.has_reasons else listed


def popular(reader: AtlasReader) -> Ids:
    """The items that pad a list, from the most frequent.

    Typos are left out, and an item's count is capped by its users, or a robot could put a text of
    its choice into every short list.
    """
    order, people = reader.cached(by_count), users(reader)
    order = order[reader.cached(resolving.aliases)[order] < 0]
    counts, people = reader.counts("items", order), np.maximum(people[order], 1)
    repeats = np.sort(counts[:_USUAL_AMONG] / people[:_USUAL_AMONG])
    usual = repeats[(len(repeats) - 1) // 2] if len(repeats) else 1.0
    return order[np.argsort(-np.minimum(counts, _MOST_REPEATS * usual * people), kind="stable")]


def popular_by_kind(reader: AtlasReader) -> tuple[Ids, Ids]:
    """The same, as the items and the targets."""
    order = reader.cached(popular)
    return order[order < reader.first_target], order[order >= reader.first_target]


def popularity_ranks(reader: AtlasReader) -> Ids:
    """Each item's place among the popular ones. A typo's is past their end."""
    order = reader.cached(popular)
    ranks = np.full(reader.facts["items"], len(order), np.uint32)
    ranks[order] = np.arange(len(order))
    return ranks


def _given(reader: AtlasReader, asked: list[Any], *, pass_over: bool) -> list[int]:
    """The sorted ids of the items asked for."""
    find = resolving.find_if_known if pass_over else resolving.find
    if len(asked) == 1:
        return [] if (only := find(reader, asked[0])) is None else [only]
    found = {find(reader, item) for item in resolving.without_repeats(asked)}
    return sorted(item for item in found if item is not None)


def _filter(reader: AtlasReader, given: list[int], excluded: list[Any], only: object) -> Filter:
    banned, kind = np.array(given, np.int64), None
    if reader.has_targets:
        # Targets are listed, unless nothing else was given.
        is_reversed = given and given[0] >= reader.first_target
        kind = range(reader.first_target, reader.facts["items"])
        kind = range(reader.first_target) if is_reversed else kind
    if not excluded and only is None:
        return Filter(banned, None, kind)
    reader.in_memory = True  # A list of what is in stock may be long.
    banned = distinct(np.append(banned, resolving.find_all(reader, excluded)))
    allowed = None if only is None else resolving.find_all(reader, as_list(only))
    return Filter(banned, allowed, kind)


def _best(
    reader: AtlasReader, asked: list[Any], given: list[int], n: int, wanted: Filter, *, guess: bool
) -> Listed:
    if len(given) > 1:
        return complete_basket(reader, np.array(given), n, wanted)
    listed = Listed(*reader.list_of("related", given[0])) if given else NOTHING
    if guess and not len(listed.ids):
        listed = _guessed(reader, asked, given)
    return wanted.apply(listed).take(slice(n))


def _guessed(reader: AtlasReader, asked: list[Any], given: list[int]) -> Listed:
    """A list for the one known item, which has none, or else for the first unknown texts."""
    if given:
        name = _names(reader, np.array(given))[0]
        return guessing.guess(reader, name, own=given[0]) if name else NOTHING
    texts = [item for item in resolving.without_repeats(asked) if isinstance(item, str)]
    listed, *others = [guessing.guess(reader, text) for text in texts[:_MOST_GUESSED]] or [NOTHING]
    for other in others:
        listed = listed.followed_by(other)
    return listed.summed() if others else listed


def _padding(reader: AtlasReader, n: int, wanted: Filter, listed: Array) -> Listed:
    """The `n` most popular wanted items that are not listed yet."""
    order = reader.cached(popular)
    if wanted.only is None:
        if wanted.kind is not None:
            order = reader.cached(popular_by_kind)[wanted.kind.start > 0]
        ids = order[: n + len(wanted.excluded) + len(listed)]
    else:
        ranks = np.sort(reader.cached(popularity_ranks)[wanted.only])
        ids = order[ranks[ranks < len(order)]]
    ids = ids[wanted.allows(ids) & ~among(ids, np.sort(listed))][:n]
    return Listed.inferred(ids, np.zeros(len(ids)), POPULAR)


def _with_reasons(reader: AtlasReader, given: list[int], listed: Listed) -> Listed:
    """Work out what format 1 did not store. So far, all that it inferred is put down to neighbours.

    An item that the meant item or its list accounts for came from a typo, and else one that shares
    a word from that.
    """
    inferred = (listed.reasons == NEIGHBOURS).nonzero()[0]
    if not len(inferred):
        return listed
    ids, reasons = listed.ids[inferred], listed.reasons.copy()
    words = set(typed.as_words(" ".join(_names(reader, np.array(given)))).split())
    shares = [not words.isdisjoint(typed.as_words(name).split()) for name in _names(reader, ids)]
    reasons[inferred[shares]] = WORDS
    meant = [each for item in given if (each := resolving.meant_by(reader, item)) is not None]
    if meant:
        partners = reader.lists_of("related", np.array(meant))[1][0]
        reasons[inferred[among(ids, distinct(np.append(partners, meant)))]] = TYPO
    return listed._replace(reasons=reasons)


def _names(reader: AtlasReader, ids: Array) -> list[str]:
    """The items' labels, or else their own text. A number has no name."""
    shown = zip(*(reader.values(column, ids) for column in reversed(reader.shown)), strict=True)
    return [next((each for each in texts if isinstance(each, str)), "") for texts in shown]
