"""What the image study says."""

from obligor.studies.paper import Claim, Figures, Flaw, Paper, PaperData, published_table

# The post-origination columns that the paper names among the 24 that it removes.
NAMED_LEAKS = """
    out_prncp total_pymnt total_rec_prncp total_rec_int recoveries collection_recovery_fee
    last_pymnt_d last_pymnt_amnt next_pymnt_d last_fico_range_high last_fico_range_low
""".split()

_LEAKED = "post-origination-columns"
_CLAIMS = (
    Claim("The CNN with a forest reaches AUC 1.000.", "cnn-image+forest", 1.0, inferred=_LEAKED),
    Claim("The CNN alone reaches AUC 1.000.", "cnn-image", 1.0, inferred=_LEAKED),
    Claim("A forest on the columns reaches AUC 1.000.", "forest", 1.0, inferred=_LEAKED),
    Claim(
        "With SMOTE, a forest reaches AUC 0.997.",
        "forest",
        0.997,
        condition="smote",
        inferred="smote-before-split",
    ),
    Claim(
        "The CNN with a forest beats the other hybrids.",
        "cnn-image+forest",
        None,
        rivals=("cnn-image+svm", "cnn-image+tree"),
    ),
    # On the original loans the paper gives both AUC 1.0000, so it claims no lead there.
    *(
        Claim(
            f"{name}, the CNN with a forest ranks above the CNN alone.",
            "cnn-image+forest",
            None,
            condition=condition,
            rivals=("cnn-image",),
        )
        for name, condition in (("With SMOTE", "smote"), ("Undersampled", "undersampled"))
    ),
)

QUESTIONS = (
    Claim(
        "Without resampling, does the CNN with a forest beat the CNN alone?",
        "cnn-image+forest",
        0.0,
        rivals=("cnn-image",),
    ),
    Claim(
        "Does the CNN with a forest beat the four models that use no image?",
        "cnn-image+forest",
        0.0,
        rivals=("mlp", "svm-linear", "forest", "tree"),
    ),
    Claim(
        "Does the CNN with a forest beat logistic regression and LightGBM?",
        "cnn-image+forest",
        None,
        rivals=("logistic", "lightgbm"),
    ),
    Claim("Does the CNN beat the dense network?", "cnn-image", 0.002, rivals=("mlp",)),
)

_FLAWS = (
    Flaw(
        _LEAKED,
        "inferred",
        "AUC 1.000 does not follow from columns whose best correlation with default is 0.25. "
        "Columns written after origination would give it, though they would also top the "
        "ranking and lift the SVM, and in the paper neither happens. The cause cannot be known.",
        "Use only what was known at origination.",
    ),
    Flaw(
        "unnamed-leaks",
        "inferred",
        "The paper removes 24 columns, and its text names eleven post-origination ones. The file "
        "has 38, so some may have stayed. This run adds those that it does not name.",
        "Use only what was known at origination.",
    ),
    Flaw(
        "scored-on-training-rows",
        "general",
        "Scores are too high if the scored rows are among the training rows. The paper describes "
        "cross-validation, which keeps them apart.",
        "Score only loans that the model has not seen.",
    ),
    Flaw(
        "smote-before-split",
        "inferred",
        "The paper says SMOTE stays inside training folds, yet its matrices hold 87,247 true "
        "positives from 27,329 real defaults, so synthetic rows seem to have been scored.",
        "Resample training rows only.",
        against="no-flaw-smote",
    ),
    Flaw(
        "undersampled-before-split",
        "inferred",
        "Its undersampled matrices are shares of 54,658 rows, so the test folds seem to have been "
        "balanced too.",
        "Test at the natural default rate.",
        metric="pr_auc",
        against="no-flaw-undersampled",
    ),
    Flaw(
        "ranked-before-split",
        "inferred",
        "It reports one list of 64 features and medians of all records, so both seem to have "
        "seen the test rows.",
        "Impute and rank inside each fold.",
    ),
    Flaw(
        "stopped-on-test",
        "inferred",
        'Early stopping watches "validation" AUC, which is also its name for the scored fold.',
        "Stop on a tenth of the training rows.",
    ),
    Flaw(
        "closed-loans-only",
        "inferred",
        "It drops open loans, and its 115,487 are far fewer than the file's closed loans. Its text "
        "gives no vintages; if they are young, only their early endings are left.",
        "Use matured vintages, or a fixed horizon.",
        metric="observed_rate",
    ),
    Flaw(
        "wilcoxon-on-five-folds",
        "stated",
        "It reports p < 0.05 from five folds, where the exact two-sided p is at least 0.0625. A "
        "one-sided test or the normal approximation could give that; its text does not say "
        "which it used.",
        "Use the corrected t-test with Holm's adjustment.",
        shown_in="Pairs of CNN models",
    ),
    Flaw(
        "literal-image",
        "stated",
        "Every column of the image is the same, so it holds nothing that the row does not, and "
        "the left-right flip returns the same picture.",
        "Train the equivalent 1-D network, and compare it with tabular models.",
        against=None,
        shown_in="The image is one column, 64 times",
    ),
    Flaw(
        "lender-view",
        "stated",
        "Its top three features are the lender's own grade and rate. They are known at "
        "origination, but they are another model's output.",
        "Also report a run without them, and the grade alone.",
        against="no-flaw-without-lender-view",
    ),
)

_METRICS = ("auc", "f1", "recall", "mcc")
_ORIGINAL: Figures = {
    "mlp": (0.998, None, 0.996, None),
    "svm-linear": (None, None, 0.038, 0.092),
    "forest": (1.0, 0.998, None, None),
    "tree": (1.0, 0.996, None, None),
    "cnn-image": (1.0, None, None, None),
    "cnn-image+forest": (1.0, 0.9914, None, 0.9772),
}
_SMOTE: Figures = {
    "mlp": (0.940, 0.915, None, None),
    "svm-linear": (0.677, None, None, 0.267),
    "forest": (0.997, 0.984, None, None),
    "cnn-image": (0.9913, None, None, None),
}
_UNDERSAMPLED: Figures = {
    "forest": (0.994, 0.969, None, None),
    "tree": (0.978, 0.934, None, None),
    "cnn-image": (0.984, None, None, None),
    "cnn-image+svm": (None, None, None, 0.86),
}
_TABLES: dict[str, Figures] = {
    "original": _ORIGINAL,
    _LEAKED: _ORIGINAL,
    "smote": _SMOTE,
    "smote-before-split": _SMOTE,
    "undersampled": _UNDERSAMPLED,
    "undersampled-before-split": _UNDERSAMPLED,
}

PAPER = Paper(
    title="Loans as images: a CNN and its hybrids",
    credit=(
        '"Transforming Borrower Profiles into Risk Signals: A Hybrid Convolutional Framework for '
        'Peer-to-Peer Credit Default Prediction", Preprints.org manuscript 202606.0889, 2026 '
        "(not peer reviewed)."
    ),
    summary=(
        "The paper ranks LendingClub's columns by five tests, draws the best 64 as the stripes of "
        "a 64x64 image, and trains a CNN on it. An SVM, a forest and a tree then classify the "
        "CNN's features. These four, and four models on the columns themselves, are compared on "
        "the original loans, with SMOTE and undersampled."
    ),
    merits=(
        "To its credit, it removes the best-known post-origination columns, cross-validates, "
        "reports eleven metrics, and describes its networks fully enough to rebuild them."
    ),
    choices=(
        "Only its running text was available, not its tables or figures. "
        "Eight of the twelve engineered "
        "features, the columns' themes, valid padding and a validation share of a tenth are our "
        "choices. The CNN trains in its 1-D form, which expresses the same functions as the 2-D "
        "one; its dropout, L2 and optimiser steps differ in training. Some of the paper's figures "
        "disagree with each other: accuracy 0.9872 allows a default-class F1 of at most 0.974, "
        "not 0.9914."
    ),
    datasets=(PaperData("LendingClub's 115,487 closed loans", 115_487, 27_329, tested_share=1),),
    claims=_CLAIMS,
    flaws=_FLAWS,
    figures=[
        figure
        for condition, rows in _TABLES.items()
        for figure in published_table(condition, _METRICS, rows)
    ],
)
