import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from similarities import Levenshtein, LocalAlignment, Spectrum, pairwise

TEXTS = st.lists(st.text("abcé😀", max_size=9), min_size=1, max_size=5)
TABLE = {"A": {"A": 3}, "C": {"A": -2, "C": 2.5}, "G": {"A": 0.5, "C": -1, "G": 4}}


def plain_edits(a, b, substitution):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a):
        above, row = row, [i + 1]
        for j, y in enumerate(b):
            row.append(min(above[j] + substitution * (x != y), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def plain_alignment(a, b, score, opening, extending):
    """Tries every gap length, instead of Gotoh's three tables."""
    H = np.zeros((len(a) + 1, len(b) + 1))
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            H[i, j] = max(
                0,
                H[i - 1, j - 1] + score(a[i - 1], b[j - 1]),
                *(H[i - gap, j] - opening - (gap - 1) * extending for gap in range(1, i + 1)),
                *(H[i, j - gap] - opening - (gap - 1) * extending for gap in range(1, j + 1)),
            )
    return H.max()


@given(TEXTS, TEXTS, st.integers(1, 3))
def test_levenshtein_equals_the_plain_recurrence(A, B, substitution):
    expected = [[plain_edits(a, b, substitution) for b in B] for a in A]
    assert_array_equal(pairwise(Levenshtein(substitution=substitution), A, B), expected)


def test_levenshtein_puts_long_and_short_strings_back_in_order():
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("ab"), size)) for size in (70, 5, 64, 65, 30, 90)]
    expected = [[plain_edits(a, b, 1) for b in texts[1:]] for a in texts]
    assert_array_equal(pairwise(Levenshtein(), texts, texts[1:]), expected)


def test_levenshtein_normalizes_and_takes_tokens():
    assert Levenshtein()("kitten", "sitting") == 3
    assert pairwise(Levenshtein(normalize=True), ["kitten"], ["sitting"])[0, 0] == 3 / 7
    assert pairwise(Levenshtein(), [["the", "red", "fox"], ["the", "fox"]])[0, 1] == 1
    assert pairwise(Levenshtein(), np.array([[1, 2, 3], [1, 5, 3]]))[0, 1] == 1


@given(TEXTS, TEXTS, st.sampled_from([(2, 1), (0.5, 0.5), (1, 0)]), st.sampled_from([-1.5, -2]))
def test_alignment_equals_the_plain_recurrence(A, B, gaps, mismatch):
    def score(x, y):
        return 3 if x == y else mismatch

    expected = [[plain_alignment(a, b, score, *gaps) for b in B] for a in A]
    assert_allclose(pairwise(LocalAlignment(None, 3, mismatch, *gaps), A, B), expected)


@pytest.mark.parametrize("length", [318, 319, 400])
def test_alignment_scores_do_not_overflow(length):
    assert LocalAlignment(match=100)("A" * length, "A" * length) == 100 * length


def test_alignment_reads_a_triangular_table_in_every_lane():
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("ACG"), rng.integers(0, 14))) for _ in range(40)]

    def score(x, y):
        return TABLE[max(x, y)][min(x, y)]

    expected = [[plain_alignment(a, b, score, 2, 0.5) for b in texts] for a in texts[:3]]
    measure = LocalAlignment(TABLE, gap_open=2, gap_extend=0.5)
    assert_allclose(pairwise(measure, texts[:3], texts), expected)
    assert_allclose(pairwise(measure, texts, texts[:3]).T, expected)


def test_blosum62_gives_the_scores_of_biopython():
    assert LocalAlignment("blosum62")("HEAGAWGHEE", "pawheae") == 17
    assert LocalAlignment("BLOSUM62")("ARNDCQEGHILKMFPSTWYV", "ARNDCQEKMFPSTWYV") == 80


@given(TEXTS, TEXTS, st.integers(1, 4), st.booleans())
def test_the_spectrum_counts_shared_substrings(A, B, k, normalize):
    def shared(a, b):
        x, y = (Counter([t[i : i + k] for i in range(len(t) - k + 1)] or [t]) for t in (a, b))
        return sum(x[word] * y[word] for word in x)

    def value(a, b):
        return shared(a, b) / (np.sqrt(shared(a, a) * shared(b, b)) if normalize else 1)

    assert_allclose(pairwise(Spectrum(k, normalize), A, B), [[value(a, b) for b in B] for a in A])


@pytest.mark.parametrize("measure", [Levenshtein(), LocalAlignment(TABLE), Spectrum(2)], ids=repr)
def test_every_container_of_strings_gives_the_same(measure):
    texts = ["ACCG", "GCA", "", "AACCGG"]
    expected = pairwise(measure, texts)
    restored = type(measure)(**json.loads(json.dumps(measure.get_params(deep=False))))
    for form in np.array(texts), np.array(texts, "S"), pd.Series(texts), pd.DataFrame({"s": texts}):
        assert_array_equal(pairwise(restored, form), expected)


@pytest.mark.parametrize(
    ("measure", "texts", "message"),
    [
        (Levenshtein(), ["a", None], "Object 1 is None"),
        (Levenshtein(), pd.Series(["a", np.nan]), "Object 1 is nan"),
        (Levenshtein(), np.ones((2, 3)), "Object 0 holds tokens"),
        (Levenshtein(substitution=0.5), ["a"], "whole number"),
        (Spectrum(0), ["a"], "k must be"),
        (LocalAlignment(), [["a", "b"]], "Join it"),
        (LocalAlignment(TABLE), ["AC", "ACT"], "String 1 has 'T' at index 2"),
        (LocalAlignment("pam"), ["A"], "dict of dicts"),
        (LocalAlignment({"AB": {"AB": 1}}), ["A"], "single characters"),
        (LocalAlignment({"A": {"A": 1}, "C": {"C": 1}}), ["A"], "no score for 'C' with 'A'"),
        (LocalAlignment(TABLE | {"A": {"A": 1, "C": 0}}), ["A"], "two different scores"),
        (LocalAlignment(gap_open=-11, gap_extend=-1), ["A"], "positive costs"),
        (LocalAlignment(match=np.nan), ["A"], "match must be"),
    ],
)
def test_bad_input_is_named(measure, texts, message):
    with pytest.raises(ValueError, match=message):
        pairwise(measure, texts)
