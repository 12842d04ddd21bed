"""The test that the 2-D network computes just what a 1-D network does."""

from typing import Any

import numpy as np
import polars as pl

from obligor.base.dataset import Dataset
from obligor.base.exhibits import Table
from obligor.features.images import encode_images
from obligor.models.pipeline import RiskPipeline
from obligor.studies.experiment import Experiment, record_fit
from obligor.studies.image_hybrid.models import image_network, preparation
from obligor.studies.parts import behind
from obligor.studies.setup import Setup
from obligor.studies.trials import Trials

_LOANS, _TESTED_SHARE = 600, 0.1


def literal_image(setup: Setup) -> Experiment:
    """Describe one epoch of the literal network on a few loans. Any weights would do."""
    rows = setup.sample(_LOANS).sound.rows()
    network = image_network(setup).set_params(literal=True, epochs=setup.by_effort(1, 0))
    return Experiment(
        "The 2-D network, barely trained, to compare with its folded form.",
        rows,
        setup.splits(rows, _TESTED_SHARE),
        {"literal-image": behind(preparation(setup), {"cnn-image": network})},
        observe=compare_forms,
    )


def compare_forms(fitted: RiskPipeline, test: Dataset) -> dict[str, Any]:
    """Note how far the folded network, and the flipped images, are from the literal ones."""
    matrix, literal = fitted.prepare(test.inputs), fitted.classifier_
    folded, images = literal.folded(), encode_images(matrix, rescale=True)
    gaps = literal.decision_function(matrix) - folded.decision_function(matrix)
    forms = {
        "test_loans": len(matrix),
        "weights_in_2d": literal.architecture_.weight_count,
        "weights_in_1d": folded.architecture_.weight_count,
        "largest_log_odds_gap": np.abs(gaps).max(),
        "largest_change_by_flipping": np.abs(images - images[:, :, ::-1]).max(),
    }
    return record_fit(fitted, test) | {"forms": forms}


def folding_table(trials: Trials) -> Table:
    """Tabulate what ``compare_forms`` found."""
    found = (trial.observed("forms") for trial in trials.of("flaw", "literal-image"))
    note = (
        "Summing each 3x3 kernel along the image's width gives a 1-D network with the same "
        "predictions, to rounding error."
    )
    frame = pl.DataFrame([forms["cnn-image"] for forms in found])
    return Table("image_folding", "The image is one column, 64 times", frame, note)
