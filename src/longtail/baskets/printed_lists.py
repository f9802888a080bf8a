"""Lists that were printed into a cell: `["tea", "milk"]`, `('tea',)`, `{1, 2}` or `[tea, milk]`."""

import ast
import json
import re

import pyarrow as pa
import pyarrow.compute as pc

from longtail.baskets.users import has_key
from longtail.kernels import arrow
from longtail.tables import sql
from longtail.tables.table import SKIP_HINT, Batch
from longtail.tables.values import cells

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_BARE = r"""[^\s,'"\[\]{}][^,\[\]{}]*"""
#: NumPy prints only blanks between quoted items.
_ONE = rf"(?:(?:{_QUOTED})(?:\s+(?:{_QUOTED}))*|{_BARE})"
_SOME = rf"\s*(?:{_ONE}\s*(?:,\s*{_ONE}\s*)*,?\s*)?"
#: Round brackets count only around quotes, since `(not set)` and `(1, 2)` are usual as items.
_LIST = rf"^(?:\[{_SOME}\]|\{{{_SOME}\}}|\((?:\s*(?:{_QUOTED})\s*,?)*\))$"
_MISSING = ("null", "NULL", "None", "nan", "NaN")


def are_lists(text: pa.Array) -> bool:
    """Whether most of these cells are printed lists, and some could be nothing else."""
    text = text.filter(arrow.mask(has_key(text)))
    offsets, data = arrow.as_bytes(text)
    if 2 * sum(map(data[offsets[1:] - 1].tobytes().count, b"]})")) <= len(text):
        return False
    lists = text.filter(pc.match_substring_regex(_without_set(text), _LIST))
    is_telling = pc.match_substring_regex(lists, r"""[,'"]""")  # `[deleted]` is not.
    return bool(2 * len(lists) > len(text) and is_telling.true_count)


def read_lists(batch: Batch, name: str) -> None:
    """Turn a column of printed lists into lists. Any other text in it makes a broken row."""
    text = batch.columns[name]
    is_list = arrow.flags(pc.match_substring_regex(_without_set(text), _LIST))
    batch.reject(
        has_key(text) & ~is_list,
        lambda row: (
            f"{text[row].as_py()[:60]!r} is not a list, as others in {name!r} are. " + SKIP_HINT
        ),
    )
    text = _without_set(batch.columns[name])
    inside = pc.utf8_slice_codeunits(text, 1, -1)
    found = sql.evaluate(
        "list_filter(regexp_extract_all(text, ?), lambda item: NOT list_contains(?, trim(item)))",
        {"text": inside},
        f"{_QUOTED}|{_BARE}",
        _MISSING,
    )
    offsets, items = cells.unpack(found)
    batch.columns[name] = pa.LargeListArray.from_arrays(
        arrow.column(offsets), _unquote(cells.plain(items)), mask=arrow.mask(~has_key(text))
    )


def _without_set(text: pa.Array) -> pa.Array:
    """Make `frozenset({'a'})` into `{'a'}`, and `set()` into `{}`."""
    if not pc.ends_with(text, ")").true_count:
        return text
    text = pc.replace_substring_regex(text, r"^(?:frozen)?set\(\)$", "{}")
    return pc.replace_substring_regex(text, r"^frozenset\((\{.*\})\)$", r"\1")


def _unquote(items: pa.Array) -> pa.Array:
    is_quoted = pc.match_substring_regex(items, r"""^['"]""")
    plain = pc.if_else(is_quoted, pc.utf8_slice_codeunits(items, 1, -1), items)
    if (is_escaped := pc.and_(is_quoted, pc.match_substring(items, "\\"))).true_count:
        escaped = items.filter(is_escaped).dictionary_encode()
        unescaped = arrow.text([_unescape(each) for each in escaped.dictionary.to_pylist()])
        plain = pc.replace_with_mask(plain, is_escaped, unescaped.take(escaped.indices))
    return cells.trim(plain)


def _unescape(quoted: str) -> str:
    """The text of a string in JSON or Python. One that is neither keeps its backslashes."""
    # Python would only warn of an escape that it does not know.
    is_python = re.fullmatch(r"(?:[^\\]|\\[\\'\"abfnrtvxuU0-7])*", quoted)
    for parse in (json.loads, ast.literal_eval) if is_python else (json.loads,):
        try:
            return str(parse(quoted)).encode().decode()  # This refuses half a surrogate pair.
        except (ValueError, SyntaxError):
            continue
    return quoted[1:-1]
