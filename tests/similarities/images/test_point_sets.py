import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.spatial.distance import cdist
from skimage.metrics import hausdorff_distance

from similarities import Chamfer, Hausdorff, ModifiedHausdorff

mask_pairs = array_shapes(min_dims=2, max_dims=2, max_side=20).flatmap(
    lambda shape: st.tuples(*[arrays(bool, shape).filter(np.any)] * 2)
)


@pytest.mark.filterwarnings("ignore:.*look like the background")
@given(mask_pairs)
def test_equals_scikit_image(masks):
    assert Hausdorff()(*masks) == pytest.approx(hausdorff_distance(*masks), rel=1e-14)
    modified = hausdorff_distance(*masks, method="modified")
    assert ModifiedHausdorff()(*masks) == pytest.approx(modified, rel=1e-7)


@given(mask_pairs)
def test_directions_equal_those_from_all_distances_between_points(masks):
    distances = cdist(*map(np.argwhere, masks))
    there, back = distances.min(axis=1), distances.min(axis=0)
    assert Hausdorff(None)(*masks) == pytest.approx(there.max())
    assert Chamfer(None)(*masks) == pytest.approx(there.mean())
    assert Chamfer()(*masks) == pytest.approx((there.mean() + back.mean()) / 2)


def test_distances_along_a_very_long_image_do_not_overflow():
    a = np.arange(50_000)[None] == 0
    assert Hausdorff()(a, a[:, ::-1]) == 49_999


def test_outlines_ignore_the_filling():
    filled = np.pad(np.ones((7, 7)), 1)
    hollow = filled - np.pad(np.ones((5, 5)), 2)
    assert Hausdorff()(filled, hollow) == 3
    assert Hausdorff(outline=True)(filled, hollow) == 0


def test_the_threshold_is_a_share_of_each_images_contrast():
    ramp, dot = np.array([[0.2, 0.3, 0.4, 0.5, 0.6]]), np.array([[0, 0, 0, 0, 1]])
    assert [Hausdorff(threshold=t)(ramp, dot) for t in (0, 0.5, 0.9)] == [3, 1, 0]


def test_dark_shapes_and_shapes_on_transparency():
    a, b = np.random.default_rng(0).random((2, 9, 9)) > 0.8
    black_on_clear = np.stack([0 * b, 0 * b, 0 * b, b], axis=-1)
    white_on_clear = np.stack([b + 1 - b, b], axis=-1)
    assert Chamfer(foreground="dark")(~a, black_on_clear) == Chamfer()(a, b)
    assert Chamfer()(a, white_on_clear) == Chamfer()(a, b)


def test_a_blank_image_is_named():
    with pytest.raises(ValueError, match="Image 1 is blank"):
        Hausdorff()(np.eye(4), np.zeros((4, 4)))
