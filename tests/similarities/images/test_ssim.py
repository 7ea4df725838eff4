import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import gray2rgb
from skimage.metrics import structural_similarity

from similarities import SSIM, pairwise

GAUSSIAN = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}


@pytest.mark.parametrize(("measure", "options"), [(SSIM(), {}), (SSIM(sigma=1.5), GAUSSIAN)])
@given(st.integers(11, 45), st.integers(11, 45), st.booleans(), st.integers(0, 999))
def test_equals_scikit_image(measure, options, height, width, color, seed):
    shape = (height, width, 3) if color else (height, width)
    a, noise = np.random.default_rng(seed).integers(0, 256, (2, *shape), dtype=np.uint8)
    b = a // 2 + noise // 3
    expected = structural_similarity(a, b, channel_axis=-1 if color else None, **options)
    assert measure(a, b) == pytest.approx(expected, abs=1e-10)


def test_a_gray_image_meets_a_color_one_as_three_equal_channels():
    rng = np.random.default_rng(0)
    gray, color = rng.random((7, 7)), rng.random((7, 7, 3))
    expected = structural_similarity(gray2rgb(gray), color, channel_axis=-1, data_range=1)
    assert SSIM()(gray, color) == pytest.approx(expected)
    assert pairwise(SSIM(), [gray], [color])[0, 0] == pytest.approx(expected)


def test_a_window_larger_than_the_images_is_refused():
    with pytest.raises(ValueError, match="window of 7 pixels does not fit in images of 5 × 9"):
        pairwise(SSIM(), np.zeros((2, 5, 9)))
