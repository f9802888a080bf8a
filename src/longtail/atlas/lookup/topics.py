"""An atlas's topics, as they are asked for."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.atlas.lookup.answers import AtlasBase, as_table, limit
from longtail.atlas.lookup.reader import AtlasReader
from longtail.errors import UnknownItemError, whole_number
from longtail.kernels import arrow
from longtail.kernels.arrays import Array, Ragged, offsets_of


class Topics(NamedTuple):
    """Topic `t` is at position `t − 1`."""

    names: pa.Array
    #: Each topic's items, from the most frequent.
    members: Ragged
    #: Each item's topic, or 0.
    of_item: Array


def read_topics(reader: AtlasReader) -> Topics:
    names = reader.query("SELECT name FROM topics")["name"]
    table = reader.query("SELECT topic_id, item_id FROM topic_items")
    topics, items = (arrow.numbers(column, np.int32) for column in table.columns)
    of_item = np.zeros(reader.facts["items"], np.int32)
    of_item[items] = topics
    offsets = offsets_of(np.bincount(topics, minlength=len(names) + 1)[1:])
    return Topics(names, Ragged(offsets, items), of_item)


class TopicMethods(AtlasBase):
    """The methods of `Atlas` that show topics."""

    def topics(
        self, n: int | None = None, items: int | None = None, *, offset: int = 0
    ) -> pa.Table:
        """The groups of items that go together, from the most frequent.

        Args:
            n: How many topics to give. By default, all.
            items: How many of each one's items to list, from the most frequent. By default, all.
            offset: How many topics to skip first.

        Returns:
            The columns `topic`, which is a number from 1, `name` and `items`.

        Example:
            >>> atlas = lt.build("examples/searches.csv", "searches.atlas")
            >>> atlas.topics(n=1, items=2).to_pylist()
            [{'topic': 1, 'name': 'apple, banana, pears', 'items': ['apple', 'banana']}]
        """
        topics, self._reader.in_memory = self._reader.cached(read_topics), True
        offset = min(limit("offset", offset), topics.members.rows)
        later = Ragged(topics.members.offsets[offset:], topics.members.values)
        first = later.leading(limit("items", items), limit("n", n))
        lists, labels = self._lists(first)
        numbers = arrow.column(np.arange(first.rows) + offset + 1)
        titles = topics.names[offset : offset + first.rows]
        return as_table({"topic": numbers, "name": titles, "items": lists} | labels)

    def topic(self, topic: int, n: int | None = None, *, offset: int = 0) -> pa.Table:
        """A topic's items, from the most frequent.

        Args:
            topic: Its number.
            n: How many to give. By default, all.
            offset: How many to skip first.

        Returns:
            The columns `item` and `count`.

        Example:
            >>> atlas = lt.build("examples/searches.csv", "searches.atlas")
            >>> atlas.topic(1, n=2)["item"].to_pylist()
            ['apple', 'banana']
        """
        members, self._reader.in_memory = self._reader.cached(read_topics).members, True
        if (topic := whole_number("topic", topic)) > members.rows:
            raise UnknownItemError(f"There is no topic {topic}: the atlas has {members.rows:,}.")
        items = members.values[members.offsets[topic - 1] : members.offsets[topic]]
        return self._with_counts(items[limit("offset", offset) :][: limit("n", n)])

    def topic_of(self, item: object) -> tuple[int, str] | None:
        """The topic that an item is in.

        Args:
            item: An item, another spelling of it, or its label.

        Returns:
            Its number and its name, or None if the item is in none.

        Example:
            >>> atlas = lt.build("examples/searches.csv", "searches.atlas")
            >>> atlas.topic_of("tarp")
            (8, 'tent, sleeping bag, sleeping mat')
        """
        topics = self._reader.cached(read_topics)
        topic = int(topics.of_item[self._id(item)])
        return (topic, topics.names[topic - 1].as_py()) if topic else None
