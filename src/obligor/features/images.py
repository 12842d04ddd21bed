"""Loans as pictures: feature i fills row i, so each is a set of horizontal stripes."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.base.outputs import staged_folder
from obligor.features.base import Transformer

_WHITE = 65_535


def encode_images(matrix: Array, size: int = 64, rescale: bool = False) -> Floats:
    """Return a square image of each row, as a read-only view that stores each stripe once.

    Rows below the last feature are zero. With ``rescale``, each image is stretched to 0..1 by
    its own least and greatest values, and a flat one becomes zeros.

    >>> encode_images(np.array([[0.2, 0.7]]), size=3)[0]
    array([[0.2, 0.2, 0.2],
           [0.7, 0.7, 0.7],
           [0. , 0. , 0. ]])
    """
    loans, width = matrix.shape
    if width > size:
        raise InputError(
            f"An image has {size} rows, and there are {width} features. "
            f"Choose the best first, with CompositeRanking({size})."
        )
    stripes = np.pad(np.asarray(matrix, np.float64), ((0, 0), (0, size - width)))
    if rescale:
        stripes -= stripes.min(axis=1, keepdims=True)
        greatest = stripes.max(axis=1, keepdims=True)
        stripes /= np.where(greatest > 0, greatest, 1)
    return np.broadcast_to(stripes[:, :, None], (loans, size, size))


def export_images(matrix: Array, outcome: Array, folder: str | Path, size: int = 64) -> int:
    """Write each row of values in 0..1 as a 16-bit grey PNG, and return how many there are.

    A pixel is floor(65535 * value), and row 7 of a default is ``label_1/0000007.png``.
    """
    from PIL import Image

    if not np.all((matrix >= 0) & (matrix <= 1)):
        raise InputError('Images need values from 0 to 1. Use Preparer(scale="min-max").')
    if earlier := next(Path(folder).glob("label_*/*.png"), None):
        raise InputError(
            f"{folder} already holds images, such as {earlier}. Choose another folder."
        )
    images = encode_images(matrix, size)
    with staged_folder(Path(folder)) as staging:
        for row, (image, label) in enumerate(zip(images, outcome, strict=True)):
            path = staging / f"label_{int(label)}" / f"{row:07d}.png"
            path.parent.mkdir(exist_ok=True)
            Image.fromarray(np.floor(_WHITE * image).astype(np.uint16)).save(path)
    return len(images)


class ImageEncoder(Transformer):
    """``encode_images`` as a step: a matrix in, and an array of square images out."""

    def __init__(self, size: int = 64, *, rescale: bool = False) -> None:
        self.size = size
        self.rescale = rescale

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the matrix's width."""
        validate_data(self, X)
        return self

    def transform(self, X: Any) -> Floats:
        """Return the images."""
        check_is_fitted(self)
        return encode_images(validate_data(self, X, reset=False), self.size, self.rescale)
