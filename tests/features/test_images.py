import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from obligor.base.errors import InputError
from obligor.features.images import ImageEncoder, encode_images, export_images


def test_each_image_is_rescaled_by_its_own_range():
    images = ImageEncoder(3, rescale=True).fit_transform([[0.2, 0.4, 0.3], [0.5, 0.5, 0.5]])
    assert_allclose(images[:, :, 2], [[0, 1, 0.5], [0, 0, 0]])


def test_pngs_hold_sixteen_bit_stripes_in_a_folder_for_each_label(tmp_path):
    assert export_images(np.array([[0, 0], [1, 0.5]]), [0, 1], tmp_path) == 2
    assert (tmp_path / "label_0" / "0000000.png").exists()
    with Image.open(tmp_path / "label_1" / "0000001.png") as image:
        pixels = np.array(image)
    assert_array_equal(pixels, np.tile([65535, 32767] + [0] * 62, (64, 1)).T)
    with pytest.raises(InputError, match="already holds images"):
        export_images(np.zeros((1, 2)), [0], tmp_path)


def test_values_that_do_not_fit_are_refused(tmp_path):
    with pytest.raises(InputError, match="min-max"):
        export_images(np.array([[1.5]]), [0], tmp_path)
    with pytest.raises(InputError, match=r"CompositeRanking\(64\)"):
        encode_images(np.zeros((1, 65)))
