"""Every feature through every door: from a user's input to a table or to CSV in a pipe.

$LONGTAIL_BENCH_ONLY is a regular expression that chooses cases, such as "large top text".
"""

import functools
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from benchmarks import measure
from benchmarks.atlas import check_pairs
from benchmarks.doors import inputs, peers
from benchmarks.doors.features import COMMANDS, FEATURES, IN_PROCESS, Input
from benchmarks.measure import agree, heading, in_child, megabytes, row, seconds, times

_OURS = "Longtail"
_FLAGS = {"path": "--output", "min_count": "--min-count", "window": "--window"}
#: A contender runs until it has had this long, on a small input and on a large one.
_SMALL_SECONDS, _SMALL_COMMAND_SECONDS, _LARGE_SECONDS = 0.2, 0.8, 2.0
#: Cypher and Gremlin have the same peers, which are timed once.
_peers_times = {}


def _is_chosen(case):
    return re.search(os.environ.get("LONGTAIL_BENCH_ONLY", ""), case)


def _options(feature, given, path):
    return feature.options(given.rows, path) | dict(given.options)


def _as_table(result):
    if isinstance(result, dict):
        return pa.table({"node": list(result), "value": list(result.values())})
    return pa.table(result)


def _in_process(name, given, door, contender, path):
    """The least time after a call on the small input, and the answer."""
    feature = FEATURES[name]
    function = feature.call if contender == _OURS else getattr(peers, contender)
    form = feature.objects if door == "lists" else door

    def prepared(each):
        sources = [inputs.in_memory(make, each.rows, form) for make in each.tables]
        return functools.partial(function, *sources, **_options(feature, each, path))

    prepared(Input(given.tables, feature.small_rows))()
    limit = _LARGE_SECONDS if given.rows > feature.small_rows else _SMALL_SECONDS
    elapsed, result = measure.fastest(prepared(given), seconds=limit)
    return elapsed, feature.answer and feature.answer(_as_table(result))


@functools.cache
def _stored(make, rows, extension):
    return in_child(inputs.stored, make, rows, extension)


def _as_command(name, given, door, contender, path):
    """A whole process. Through the pipe comes the first table, as text."""
    feature = FEATURES[name]
    extension = "parquet" if door == "Parquet" else feature.text
    paths = [_stored(make, given.rows, extension) for make in given.tables]
    files = ["-", *paths[1:]] if door == "pipe" else paths
    options = _options(feature, given, path)
    if contender == _OURS:
        flags = [each for option, value in options.items() for each in (_FLAGS[option], value)]
        command = measure.longtail(*feature.command, *files, *flags, "-q")
    else:
        command = [sys.executable, "-m", peers.__name__, contender, json.dumps(options), *files]
    subprocess.run(["cat", *paths], stdout=subprocess.DEVNULL, check=True)  # Into the page cache.
    limit = _LARGE_SECONDS if given.rows > feature.small_rows else _SMALL_COMMAND_SECONDS
    measured = []
    while sum(each.seconds for each in measured) < limit:
        piped = paths[0] if door == "pipe" else os.devnull
        with subprocess.Popen(["cat", piped], stdout=subprocess.PIPE) as cat:
            measured.append(measure.process(command, 1, stdin=cat.stdout))
    best = min(measured)
    table = feature.answer and pyarrow.csv.read_csv(pa.BufferReader(best.answer))
    return best._replace(answer=feature.answer and feature.answer(table))


def _timed(name, given, door, contender, folder):
    key = contender, given, door
    if key in _peers_times:
        return _peers_times[key]
    arguments = name, given, door, contender, str(Path(folder, contender))
    if door in IN_PROCESS:
        found = in_child(_in_process, *arguments)
    else:
        measured = _as_command(*arguments)
        found = measured.seconds, measured.answer
    if contender != _OURS and FEATURES[name].answer:
        _peers_times[key] = found
    return found


def _is_outrun(peer, name, given):
    """Whether a peer was far behind another at both of the first two doors.

    One door would not do, since a peer may only be slow to convert that kind of input.
    """
    for door in IN_PROCESS[:2]:
        found = {each: _peers_times.get((each, given, door)) for each in FEATURES[name].peers}
        if not all(found.values()):
            return False
        if found[peer][0] < 1.25 * min(elapsed for elapsed, _ in found.values()) + 1:
            return False
    return True


def _cell(name, given, door):
    """Longtail's time, and its gain over the fastest peer."""
    contenders = [
        _OURS,
        *(peer for peer in FEATURES[name].peers if not _is_outrun(peer, name, given)),
    ]
    with tempfile.TemporaryDirectory() as folder:
        elapsed, answers = zip(
            *(_timed(name, given, door, each, folder) for each in contenders), strict=True
        )
        if not FEATURES[name].answer:
            check_pairs(name, *(Path(folder, each) for each in contenders))
    agree(f"{name} from {door}", *answers)
    print(name, door, *map(seconds, elapsed), sep=", ", file=sys.stderr)
    return f"{times(min(elapsed[1:]) / elapsed[0])} ({seconds(elapsed[0])})"


def _table(size, input_of):
    heading(f"Every door, {size} inputs", "Feature", "Rows", *IN_PROCESS, *COMMANDS)
    for name, feature in FEATURES.items():
        given = input_of(feature)
        chosen = [door for door in feature.doors if _is_chosen(f"{size} {name} {door}")]
        cells = [
            _cell(name, given, door) if door in chosen else "" for door in IN_PROCESS + COMMANDS
        ]
        if chosen:
            row(name, f"{given.rows:,}", *cells)


def doors():
    """Each feature from lists, pandas, Polars and Arrow, and from text, Parquet and a pipe."""
    # The large inputs go first, since only they make a graph program worth compiling.
    _table("large", lambda feature: feature.tuned)
    _table("small", lambda feature: feature.tuned._replace(rows=feature.small_rows))


def fresh_doors():
    """The same on large inputs of other shapes, which nobody may tune on."""
    _table("fresh", lambda feature: feature.fresh)


def growth():
    """Each command on a text file: half of the large input, and ten times that."""
    heading("Ten times the input", "Feature", "Rows", "Time", "Ten times", "Memory", "Ten times")
    for name, feature in FEATURES.items():
        if "Parquet" not in feature.doors or not _is_chosen(name):
            continue
        given = feature.tuned
        sizes = [given._replace(rows=rows) for rows in (given.rows // 2, given.rows * 5)]
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder, "result"))
            # A process inherits its parent's peak memory, so this one must not read the answers.
            usual, large = (
                in_child(_as_command, name, each, "text", _OURS, path) for each in sizes
            )
        row(
            name,
            f"{sizes[0].rows:,}",
            seconds(usual.seconds),
            times(large.seconds / usual.seconds),
            megabytes(usual.memory),
            times(large.memory / usual.memory),
        )


SUITES = [doors, fresh_doors, growth]
