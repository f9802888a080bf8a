import pyarrow as pa
import pytest

import longtail as lt
from tests.obvious import rows
from tests.similarity import brute

TFIDF = {"metric": "tfidf", "min_similarity": 0.2}


@pytest.mark.parametrize("q", [None, 2, "words"])
def test_the_values_are_scikit_learns(q):
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts = brute.variants(1, 90, 30, 5, alphabet="aAb é😀 \t\N{NO-BREAK SPACE}")
    texts += [texts[0], texts[0], "", "aaaaaaaa", "aaaa"]
    cutting = {"analyzer": "char", "ngram_range": (q or 3,) * 2}
    cutting = {"token_pattern": r"\S+"} if q == "words" else cutting
    vectors = TfidfVectorizer(lowercase=False, **cutting).fit_transform(texts)
    cosines = (vectors[:40] @ vectors[40:].T).toarray()
    expected = zip(*(cosines >= 0.2).nonzero(), strict=True)
    assert rows(lt.similar(texts[:40], texts[40:], q=q, **TFIDF)) == [
        (*pair, pytest.approx(cosines[pair], abs=1e-12)) for pair in expected
    ]


def test_a_rare_word_outweighs_common_ones():
    firms = [f"{name} Marine Services Limited" for name in ("Orr", "Bell", "Cole", "Webb", "Ames")]
    sides = ["Quixotana Marine Services Limited"], [*firms, "Quixotana Marine Ltd"]
    for metric, is_right in (("tfidf", True), ("cosine", False)):
        found = lt.fuzzy_join(*sides, metric=metric, min_similarity=0.2, keep="best")
        assert (found["line_right"].to_pylist() == ["Quixotana Marine Ltd"]) == is_right


def test_weights_are_counted_over_all_rows_whatever_is_searched():
    names = ["north mill"] * 9 + ["south mill", "north mills", "south hill", None]
    table = pa.table({"name": names, "block": [1] * 10 + [1, None, 1]})
    options = TFIDF | {"on": "name", "exact": "block"}
    found = lt.fuzzy_join(table[10:11], table, keep="best", **options)
    assert found["similarity"].to_pylist() == [1]
    found = lt.fuzzy_join(table[10:11], table[:10], keep="best", **options)
    assert found["similarity"].to_pylist() == [brute.pairs(names[10:11], names[:10], **TFIDF)[0][2]]
    by_pair = {pair[:2]: pair[2] for pair in rows(lt.similar(names, **TFIDF))}
    found = lt.dedupe(table, **options)["similarity"].to_pylist()
    assert found == [1] * 9 + [by_pair[0, 9], by_pair[0, 10], None, None]


def test_a_gram_that_the_index_lacks_counts_against_a_match():
    index = lt.FuzzyIndex(["acme", "zenith"], **TFIDF)
    assert 0.2 < index.lookup("acme ltd")["similarity"][0].as_py() < 0.5


def test_equal_and_proportional_rows_reach_one():
    texts = ["x", "x", "ab" * 40_000 + "c", "ab" * 40_000 + "c", "ooo", "o" * 7]
    found = lt.similar(texts, metric="tfidf", min_similarity=1)
    assert rows(found) == [(0, 1, 1), (2, 3, 1), (4, 5, 1)]


def test_rows_with_more_pairs_than_the_sample_foresaw():
    texts = [f"{at * 7919:x}z{at}" for at in range(3000)]
    texts[1000:1090] = ["the same"] * 90
    options = {"metric": "tfidf", "min_similarity": 1, "engine": lt.Threads(2, "40KB")}
    same = range(1000, 1090)
    assert rows(lt.similar(texts, **options)) == [(a, b, 1) for a in same for b in same if a < b]


@pytest.mark.parametrize("metric", ["tfidf", "jaro-winkler", "indel"])
def test_an_explosion_is_refused_with_an_estimate(metric):
    texts = [f"Company number {at}" for at in range(60_000)]
    options = {"metric": metric, "min_similarity": 0.01, "engine": lt.Threads(memory="1GB")}
    with pytest.raises(lt.TooLargeError, match=r"about [12],\d\d\d,\d\d\d,\d\d\d pairs"):
        lt.similar(texts, **options)


def test_abt_buy(shared_data):
    sides = (shared_data / "strings" / f"{name}.csv.gz" for name in ("abt", "buy"))
    options = {"on": "title", "metric": "tfidf", "fold": "all", "encoding": "latin-1"}
    found = rows(
        lt.fuzzy_join(*sides, keep="best", **options).select(["unique_id", "unique_id_right"])
    )
    assert sum(ours == theirs for ours, theirs in found) / len(found) >= 0.85


def test_spacing_can_be_ignored_but_words_stay_apart():
    texts, fold = ["KX-TG 9331", "kxtg9331", "9331 kxtg"], "all,spacing"
    options = {"metric": "tfidf", "min_similarity": 1, "fold": fold}
    assert rows(lt.similar(texts, **options)) == [(0, 1, 1)]
    assert rows(lt.similar(texts, q="words", **options)) == [(0, 2, 1)]
    assert lt.FuzzyIndex(texts, max_distance=0, fold=fold).lookup("kx tg9331").num_rows == 2
