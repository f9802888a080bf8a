import re

from hypothesis import given
from hypothesis import strategies as st

import longtail as lt
from longtail.atlas.building import spelling, tokenizer
from longtail.atlas.normalising import as_words, squashed
from longtail.kernels import arrow

words = st.text("az", min_size=1, max_size=70)
names = st.lists(words | st.tuples(words, words).map(" ".join) | st.text("az `{É1-", max_size=9))


@given(names)
def test_plain_texts_are_read_as_the_others_would_be(names):
    texts = arrow.text(["Before", *names])[1:]
    plain = tokenizer.are_plain(texts).tolist()
    assert plain == [bool(re.fullmatch("[a-z]+( [a-z]+)*", name)) for name in names]
    with lt.Threads(1).start() as run:
        tokens = tokenizer.tokenize(run, texts)
        assert spelling._squash(run, texts, tokens).to_pylist() == squashed(texts).to_pylist()
    (offsets, codes), spelled = tokens.of_items, tokens.words.to_pylist()
    assert [
        [spelled[code] for code in codes[offsets[at] : offsets[at + 1]]] for at in range(len(names))
    ] == [text.split(" ") for text in as_words(texts).to_pylist()]
