"""A cache folder of version 1, which every later release must serve.

It was written by ``pairwise(measure, objects, cache=folder)`` for each of the cases below.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import similarities as s
from similarities.engine import fingerprint

ARCHIVE = Path(__file__).with_name("cache-v1.zip")
NUMBERS = (np.arange(3 * 144) ** 2 % 251).astype("<f8").reshape(3, 144) / 251
IMAGES = NUMBERS.reshape(3, 12, 12)
SHAPES = np.pad(IMAGES > 0.5, ((0, 0), (2, 2), (2, 2)))
WORDS = ["GATTACA", "GCATGCT", "TTACG"]
CASES = [
    *((m(), NUMBERS) for m in (s.DTW, s.IntervalQuantiles, s.VectorDistance)),
    *((m, NUMBERS) for m in (s.MSM(0.25), s.Gaussian(4.0), s.Polynomial(2), s.Tanh(0.01))),
    (s.DTW() + 2 * s.VectorDistance("cityblock"), NUMBERS),
    *((m(), IMAGES) for m in (s.ImageDistortion, s.TangentDistance, s.SSIM, s.CrossCorrelation)),
    *((m(), SHAPES) for m in (s.Hausdorff, s.ModifiedHausdorff, s.Chamfer, s.ShapeContext)),
    *((m(), WORDS) for m in (s.Levenshtein, s.LocalAlignment, s.Spectrum)),
    *((m(), [set(word[:4]) for word in WORDS]) for m in (s.Jaccard, s.Tversky)),
]


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    return tmp_path


@pytest.mark.parametrize(("measure", "objects"), CASES, ids=[type(m).__name__ for m, _ in CASES])
def test_a_stored_cache_is_served_and_still_right(measure, objects, folder):
    stored = set(folder.rglob("*"))
    served = s.pairwise(measure, objects, cache=folder)
    assert set(folder.rglob("*")) == stored
    # If a measure's values were corrected on purpose, raise its entry in REVISIONS.
    assert_allclose(served, s.pairwise(measure, objects), rtol=1e-4, atol=1e-5)


def test_a_corrected_measure_starts_afresh(folder, monkeypatch):
    stored = set(folder.rglob("*"))
    monkeypatch.setitem(fingerprint.REVISIONS, "DTW", 2)
    s.pairwise(s.DTW(), NUMBERS, cache=folder)
    assert set(folder.rglob("*")) > stored
