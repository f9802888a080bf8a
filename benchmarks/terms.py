"""Seeded files of terms, one a line, each with its exact top 10 known from the generator."""

import json

import numba
import numpy as np

from benchmarks.generate import FOLDER, zipf

_AT_ONCE = 5_000_000


@numba.njit
def _spell(numbers, data):
    """Write a line of 7 to 22 letters and spaces for each number, 13 on average. None repeats."""
    at = 0
    for number in numbers:
        mixed = number * 2_654_435_761 % 2**32
        extra = mixed * 40_503 >> 20
        for place in range(7):
            data[at + place], mixed = 97 + mixed % 26, mixed // 26
        length = 7 + min(extra & 15, extra >> 4 & 15) + (extra >> 8 & 1) * (extra & 15 < 15)
        for place in range(7, length):
            data[at + place] = 32 if place == 7 and length > 9 else data[at + place - 7 + place % 3]
        if data[at + length - 1] == 32:
            data[at + length - 1] = 120
        data[at + length] = 10
        at += length + 1
    return at


@numba.njit
def _tally(numbers, counts):
    for number in numbers:
        counts[number] += 1


def spell(numbers):
    data = np.empty(24 * len(numbers), np.uint8)
    return data[: _spell(numbers, data)]


def _numbers(shape, lines):
    rng = np.random.default_rng(1)
    for start in range(0, lines, _AT_ONCE):
        count = min(_AT_ONCE, lines - start)
        if shape == "skewed":
            yield zipf(rng, count, lines // 3)
        else:
            yield (
                rng.integers(0, lines // 3, count) if shape == "flat" else start + np.arange(count)
            )


def term_file(shape, lines):
    """Return the path, the top 10 (unless all are distinct), and how many terms are distinct."""
    path = FOLDER / f"terms-{shape}-{lines}.txt"
    facts = path.with_suffix(".json")
    if not (facts.exists() and path.exists()):
        FOLDER.mkdir(parents=True, exist_ok=True)
        counts = np.zeros(lines if shape == "distinct" else lines // 3, np.int32)
        with path.open("wb") as file:
            for numbers in _numbers(shape, lines):
                file.write(spell(numbers))
                _tally(numbers, counts)
        best = None
        if shape != "distinct":
            numbers = np.flatnonzero(counts >= np.partition(counts, -10)[-10])
            terms = spell(numbers).tobytes().decode().splitlines()
            best = sorted(
                zip(terms, counts[numbers].tolist(), strict=True), key=lambda row: (-row[1], row[0])
            )[:10]
        facts.write_text(json.dumps([best, int(np.count_nonzero(counts))]))
    best, distinct = json.loads(facts.read_text())
    return path, best and list(map(tuple, best)), distinct
