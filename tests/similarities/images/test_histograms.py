import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from skimage import data
from skimage.feature import local_binary_pattern
from skimage.transform import resize

from similarities import ColorHistogram, LocalBinaryPatterns, pairwise
from similarities.images import default_measures

DISTANCES = {
    "hellinger": lambda p, q: np.sqrt(np.sum((p**0.5 - q**0.5) ** 2) / 2),
    "chi2": lambda p, q: np.sum((p - q)[p + q > 0] ** 2 / (p + q)[p + q > 0]) / 2,
}


@given(st.integers(2, 6), st.sampled_from(list(DISTANCES)), st.integers(0, 99))
def test_color_histograms_equal_sums_of_triangles(bins, distance, seed):
    def histogram(image):
        near = np.maximum(1 - np.abs(image.reshape(-1, 3, 1) * (bins - 1) - np.arange(bins)), 0)
        return np.einsum("pr,pg,pb->rgb", *near.swapaxes(0, 1)) / len(near)

    random = np.random.default_rng(seed)
    a, b = random.random((5, 7, 3)), random.random((3, 4, 3)).round(1)
    expected = DISTANCES[distance](histogram(a), histogram(b))
    assert ColorHistogram(bins, distance)(a, b) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("distance", DISTANCES)
def test_patterns_are_counted_in_each_cell_for_each_radius(distance):
    def histogram(image):
        counts = []
        for r in 1, 2:
            padded = np.pad(image.astype(int) * 257, r, "reflect")
            codes = local_binary_pattern(padded, 8, r, "nri_uniform")[r:-r, r:-r]
            cells = [cell for half in np.vsplit(codes, 2) for cell in np.hsplit(half, 2)]
            counts += [np.histogram(cell, np.arange(60))[0] for cell in cells]
        return np.array(counts) / np.sum(counts)

    a, b = data.grass()[:20, :30], data.gravel()[:16, :12]
    expected = DISTANCES[distance](histogram(a), histogram(b))
    assert LocalBinaryPatterns([1, 2], 2, distance)(a, b) == pytest.approx(expected, rel=1e-4)


def test_patterns_ignore_rotation_on_request():
    wall = data.brick()[:90, :90]
    plain = LocalBinaryPatterns()(wall, np.rot90(wall))
    assert LocalBinaryPatterns(rotation_invariant=True)(wall, np.rot90(wall)) < plain / 5


@pytest.mark.parametrize("measure", default_measures(), ids=repr)
def test_the_defaults_take_photographs_of_any_size_and_color(measure):
    photos = [data.chelsea(), data.coffee(), data.camera()]
    large = photos[0].repeat(3, axis=0).repeat(3, axis=1)
    assert large.shape[0] * large.shape[1] > 2**20
    values = pairwise(measure, [large, resize(photos[2], (400, 400))], photos)
    assert_allclose(values.argmin(axis=1), [0, 2])
