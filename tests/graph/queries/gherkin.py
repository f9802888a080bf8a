"""Reading the scenarios of a Gherkin suite."""

import re
from typing import NamedTuple


class Line(NamedTuple):
    """A step, with the text or the table under it."""

    words: str
    text: list
    table: list


class Scenario(NamedTuple):
    name: str
    tags: list
    lines: list


def scenarios(folder):
    for path in sorted(folder.rglob("*.feature")):
        yield from _scenarios(path)


def _cells(line):
    escapes = {"\\|": "|", "\\\\": "\\", "\\n": "\n"}
    cells = re.findall(r"((?:\\.|[^|\\])*)\|", line[1:])
    return [re.sub(r"\\[|\\n]", lambda found: escapes[found[0]], each.strip()) for each in cells]


def _scenarios(path):
    found, tags, background, is_quoted = [], [], [], False
    lines = background
    for raw in path.read_text("utf-8").split("\n"):
        line = raw.strip()
        if line == '"""':
            is_quoted, indent = not is_quoted, raw.index('"')
        elif is_quoted:
            lines[-1].text.append(raw[indent:].rstrip("\r") if not raw[:indent].strip() else line)
        elif line.startswith("@"):
            tags += line.split()
        elif line.startswith(("Scenario", "Feature")):
            if line.startswith("Scenario"):
                lines = list(background)
                found.append(
                    Scenario(f"{path.stem}: {line.partition(':')[2].strip()}", tags, lines)
                )
            tags = []
        elif line.startswith("|"):
            lines[-1].table.append(_cells(line))
        elif line.startswith(("Given", "When", "Then", "And", "Examples")):
            lines.append(Line(re.sub(r"^(Given|When|Then|And) ", "", line), [], []))
    return [each for scenario in found for each in _expanded(scenario)]


def _expanded(scenario):
    lines = [line for line in scenario.lines if not line.words.startswith("Examples")]
    tables = [line.table for line in scenario.lines if line.words.startswith("Examples")]
    examples = [dict(zip(table[0], row, strict=True)) for table in tables for row in table[1:]]
    for number, example in enumerate(examples or [{}], 1):

        def filled(text, example=example):
            return re.sub(r"<(\w+)>", lambda found: example.get(found[1], found[0]), text)

        own = [
            Line(filled(words), filled("\n".join(text)), [[*map(filled, row)] for row in table])
            for words, text, table in lines
        ]
        yield Scenario(scenario.name + f" ({number})" * bool(examples), scenario.tags, own)


def pair_off(expected, found, fits):
    """Whether each expected item fits a found one of its own, and none is left."""
    left = list(found)
    for item in expected:
        at = next((at for at, each in enumerate(left) if fits(item, each)), None)
        if at is None:
            return False
        del left[at]
    return not left


def in_order(expected, found, fits):
    return len(expected) == len(found) and all(map(fits, expected, found))
