"""Who made each row: one spelling for each user's id, and the placeholders that are nobody."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.kernels import arrow, strings
from longtail.kernels.arrays import Bytes, Flags, Longs, Ragged
from longtail.kernels.bits import folded_product, load_eight
from longtail.kernels.jit import helper, kernel
from longtail.kernels.strings import OTHER_MIXER
from longtail.tables.values import cells
from longtail.tables.values.folding import fold
from longtail.tables.values.items import as_type
from longtail.tables.values.promotion import as_text

#: The user of a row or a basket that has none. A known user is the hash of their id, made odd.
NOBODY = 0

#: What databases, spreadsheets and trackers write for a missing id, in lower case. 0 is not among
#: them, since it is as often somebody's.
_PLACEHOLDERS = (
    *("null", "nil", "none", "nan", "na", "n/a", "#n/a", "<na>", "<null>", "\\n", "-", "--", "?"),
    *("(not set)", "(none)", "(null)", "undefined", "unknown", "anonymous", "guest"),
)
_NIL_UUID = "00000000-0000-0000-0000-000000000000"
_LONGEST_PLACEHOLDER = max(map(len, _PLACEHOLDERS))
_ZERO, _NINE, _POINT, _MINUS, _A, _Z, _SPACE, _DELETE = b"09.-AZ \x7f"
_ENDINGS = 1 << 12
_TO_LOWER = ord("a") - _A


class Users(NamedTuple):
    """Each row's user."""

    hashes: Longs
    #: A second word, which tells apart two users of one hash. An id of up to eight bytes, such as
    #: an integer, is its own word. It has no meaning where the user is NOBODY.
    words: Longs
    #: Which of the user columns named them, from 0; for NOBODY, the number of columns.
    columns: Bytes


def identify(columns: Sequence[pa.Array], anonymous: Sequence[str]) -> Users:
    """Take each row's user from the first of the plain columns that names one."""
    if len(columns) > 1:
        columns = [each if each.type == cells.TEXT else as_text(each) for each in columns]
    ids, hashes = _known_ids(columns[0], anonymous)
    words = _words(ids)
    sources = (hashes == NOBODY).astype(np.uint8)
    for column in columns[1:]:
        known, (ids, other_hashes) = hashes != NOBODY, _known_ids(column, anonymous)
        hashes, words = np.where(known, hashes, other_hashes), np.where(known, words, _words(ids))
        sources += hashes == NOBODY
    return Users(hashes, words, sources)


def hash_ids(ids: pa.Array) -> Longs:
    """The hashes of a plain column of ids, or NOBODY. The number 777 is the text "777"."""
    return _known_ids(ids if ids.type == cells.TEXT else as_text(ids), anonymous=())[1]


def are_in(hashes: Longs, ordered: Longs) -> Flags:
    """Which hashes are among some sorted ones, of which there is at least one."""
    # A search is slow, so it is made only for the hashes that end as one of those does.
    size = min(_ENDINGS << 8, 16 << len(ordered).bit_length())
    endings = np.zeros(size, np.bool_)
    endings[ordered & (size - 1)] = True
    found: Flags = endings[hashes & (size - 1)]
    doubtful = hashes[found]
    found[found] = ordered[np.searchsorted(ordered, doubtful) % len(ordered)] == doubtful
    return found


def has_key(keys: pa.Array) -> Flags:
    """Which of a plain column of orders, sessions or users are neither empty nor placeholders."""
    found = cells.present(keys)
    if keys.type == cells.TEXT and found.any():
        # Nearly every real key is long or ends in a digit, and so needs no closer look.
        doubtful = np.empty(len(keys), np.bool_)
        if _flag_words(arrow.as_bytes(keys), doubtful):
            lowered = _one_spelling(keys.filter(arrow.mask(doubtful)))
            found[doubtful] &= ~arrow.flags(pc.is_in(lowered, arrow.text(_PLACEHOLDERS)))
    return found


def _known_ids(column: pa.Array, anonymous: Sequence[str]) -> tuple[pa.Array, Longs]:
    """Each id in its one spelling, and its hash, or NOBODY."""
    nobody = _one_spelling(arrow.text(anonymous))
    if column.type == cells.TEXT:
        column = _one_spelling(column)
        nobody = pa.concat_arrays([nobody, arrow.text([*_PLACEHOLDERS, _NIL_UUID])])
    else:
        values = [as_type(text, column.type) for text in nobody.to_pylist()]
        nobody = pa.array(values, column.type).drop_null() if values else column[:0]
    hashes, known = strings.hashes(arrow.as_bytes(column)), cells.present(column)
    # Comparing ids is slow, so only those whose hashes end as one of nobody's does are compared.
    endings = np.zeros(_ENDINGS, np.bool_)
    endings[strings.hashes(arrow.as_bytes(nobody)) & (_ENDINGS - 1)] = True
    doubtful = np.flatnonzero(endings[hashes & (_ENDINGS - 1)])
    known[doubtful] &= ~arrow.flags(pc.is_in(column.take(arrow.column(doubtful)), nobody))
    hashes |= 1
    hashes[~known] = NOBODY
    return column, hashes


def _words(ids: pa.Array) -> Longs:
    if ids.type == pa.int64():
        return arrow.numbers(ids.fill_null(0) if ids.null_count else ids, np.int64)
    words = np.empty(len(ids), np.int64)
    _fold_to_words(arrow.as_bytes(ids), words)
    return words


def _one_spelling(ids: pa.Array) -> pa.Array:
    """Trim, fold the case, and undo what a trip through floats does: 777.0 is 777."""
    offsets, data = arrow.as_bytes(ids)
    if not ids.null_count and _is_plain(data[offsets[0] : offsets[-1]]):
        return ids
    ids = cells.trim(ids.fill_null("") if ids.null_count else ids)
    if pc.string_is_ascii(ids).false_count:
        ids = fold(ids, ["case"])
    text = arrow.as_bytes(ids)
    respelled = Ragged(np.empty_like(text.offsets), np.empty(text.lengths.sum(), np.uint8))
    _respell(text, respelled)
    return arrow.from_bytes(respelled, cells.TEXT)


@kernel
def _fold_to_words(ids: Ragged, words: Longs) -> None:
    """Take each id's first eight bytes, and mix in any others, but not as its hash does."""
    offsets, data = ids
    for row in range(len(words)):
        start, end = offsets[row], offsets[row + 1]
        word = strings.words_of(data, start, end - start)[0]
        for at in range(start + 8, end, 8):
            word = folded_product(word, OTHER_MIXER) + load_eight(data, min(at, end - 8))
        words[row] = word


@kernel
def _flag_words(text: Ragged, flagged: Flags) -> int:
    """Flag the strings that are as short as a placeholder and end in no digit. Count them."""
    count = 0
    for row in range(len(flagged)):
        end = text.offsets[row + 1]
        is_short = 0 < end - text.offsets[row] <= _LONGEST_PLACEHOLDER
        flagged[row] = is_short and not _ZERO <= text.values[end - 1] <= _NINE
        count += flagged[row]
    return count


@kernel
def _is_plain(data: Bytes) -> bool:
    """Whether text is visible ASCII with no capital and no point."""
    is_odd = False
    for at in range(len(data)):
        byte = data[at]
        is_odd |= (byte <= _SPACE) | (byte >= _DELETE) | (byte == _POINT)
        is_odd |= (byte >= _A) & (byte <= _Z)
    return not is_odd


@kernel
def _respell(text: Ragged, out: Ragged) -> None:
    """Copy strings with their ASCII letters in lower case, and whole numbers without a point."""
    used = out.offsets[0] = 0
    for row in range(len(text.offsets) - 1):
        string = text.values[text.offsets[row] : text.offsets[row + 1]]
        for byte in string[: _length_without_point(string)]:
            out.values[used] = byte + _TO_LOWER * ((byte >= _A) & (byte <= _Z))
            used += 1
        out.offsets[row + 1] = used


@helper
def _length_without_point(string: Bytes) -> int:
    point = len(string) - 1
    while point > 0 and string[point] == _ZERO:
        point -= 1
    if not 0 < point < len(string) - 1 or string[point] != _POINT:
        return len(string)
    for byte in string[int(string[0] == _MINUS) : point]:
        if not _ZERO <= byte <= _NINE:
            return len(string)
    return point
