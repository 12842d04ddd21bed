"""What the German and Taiwan study says."""

from collections.abc import Iterator
from typing import Any

from obligor.studies.paper import Claim, Flaw, Paper, PaperData, PublishedFigure, published_table

GERMAN = PaperData("German credit", 1_000, 300, 0.3, predictors=16, amount_defaulted=1_181_438)
TAIWAN = PaperData("Taiwan credit cards", 30_000, 6_636, 0.3, 23, amount_defaulted=863_407_680)

METRICS = ("accuracy", "precision", "recall", "f1", "auc")
MODELS = ("svm-rbf", "gbm", "xgboost", "lightgbm", "mlp")
VIFS = {
    "months_loan_duration": 7.3588,
    "amount": 4.5758,
    "percent_of_income": 7.9587,
    "years_at_residence": 7.7354,
    "age": 10.9257,
    "existing_loans_count": 6.6793,
    "dependents": 8.7906,
}

# A line for each of MODELS: the five METRICS without SMOTE, and then with it.
_GERMAN_DEFAULTS = """
    .7367 .6279 .3000 .4060 .7678   .7233 .5333 .6222 .5744 .7685
    .7233 .5479 .4444 .4908 .7534   .7267 .5444 .5444 .5444 .7553
    .7133 .5286 .4111 .4625 .7370   .7167 .5316 .4667 .4970 .7357
    .7433 .5867 .4889 .5333 .7711   .7000 .5000 .4222 .4578 .7452
    .7267 .5488 .5000 .5233 .7719   .7400 .5625 .6000 .5806 .7839
"""
_GERMAN_TUNED = """
    .8567 .8730 .6111 .7190 .9179   .8633 .7333 .8556 .7897 .9138
    .8967 .9041 .7333 .8098 .9553   .8600 .7791 .7444 .7614 .9331
    .9767 .9882 .9333 .9600 .9970   .9933 1.000 .9778 .9888 .9999
    .9867 1.000 .9556 .9773 .9993   .9800 .9773 .9556 .9663 .9956
    .7300 .5882 .3333 .4255 .6167   .7033 .5053 .5333 .5189 .6548
"""
_GERMAN_REDUCED = """
    .7000 .0000 .0000 .0000 .5614   .6000 .4138 .8000 .5455 .7094
    .9700 1.000 .9000 .9474 .9985   1.000 1.000 1.000 1.000 1.000
    .9150 .9574 .7500 .8411 .9898   .9900 .9833 .9833 .9833 .9998
    .9700 1.000 .9000 .9474 .9994   .9400 .8750 .9333 .9032 .9874
    .7300 .5882 .3333 .4255 .6167   .7100 .5146 .5889 .5492 .6754
"""
_TAIWAN_DEFAULTS = """
    .8175 .6929 .3142 .4324 .7078   .7802 .5029 .5606 .5302 .7568
    .8206 .6780 .3599 .4703 .7825   .7978 .5478 .4922 .5185 .7684
    .8136 .6374 .3650 .4642 .7622   .8017 .5704 .4198 .4836 .7497
    .8208 .6760 .3650 .4740 .7794   .8105 .6036 .4173 .4935 .7714
    .8192 .7050 .3147 .4352 .7660   .8131 .6068 .4414 .5111 .7571
"""


def _side_by_side(
    text: str, plain: str, smote: str, paper_data: PaperData
) -> Iterator[PublishedFigure]:
    lines = [[float(cell) for cell in line.split()] for line in text.strip().splitlines()]
    for condition, cells in ((plain, slice(5)), (smote, slice(5, None))):
        rows = {model: line[cells] for model, line in zip(MODELS, lines, strict=True)}
        yield from published_table(condition, METRICS, rows, paper_data)


_FIGURES = [
    *_side_by_side(_GERMAN_DEFAULTS, "original", "smote", GERMAN),
    *_side_by_side(_GERMAN_TUNED, "tuned", "tuned-smote", GERMAN),
    *_side_by_side(_GERMAN_REDUCED, "reduced", "reduced-smote", GERMAN),
    *_side_by_side(_GERMAN_TUNED, "tuned-on-seen-rows", "tuned-smote-on-seen-rows", GERMAN),
    *_side_by_side(_TAIWAN_DEFAULTS, "original", "smote", TAIWAN),
]

_TUNED: dict[str, Any] = {
    "condition": "tuned",
    "inferred": "tuned-on-seen-rows",
    "paper_data": GERMAN,
}
_CLAIMS = (
    Claim("German: LightGBM reaches AUC 0.771.", "lightgbm", 0.7711, paper_data=GERMAN),
    Claim("German: the network reaches AUC 0.772.", "mlp", 0.7719, paper_data=GERMAN),
    Claim("German: tuned LightGBM reaches AUC 0.999.", "lightgbm", 0.9993, **_TUNED),
    Claim("German: tuned XGBoost reaches AUC 0.997.", "xgboost", 0.9970, **_TUNED),
    Claim("German: the tuned SVM reaches AUC 0.918.", "svm-rbf", 0.9179, **_TUNED),
    Claim("German: the tuned network has AUC 0.617.", "mlp", 0.6167, **_TUNED),
    Claim(
        "German: on its top predictors, gradient boosting reaches AUC 0.999.",
        "gbm",
        0.9985,
        condition="reduced",
        paper_data=GERMAN,
    ),
    Claim(
        "German: tuned LightGBM beats the SVM and the network.",
        "lightgbm",
        0.0814,
        rivals=("svm-rbf", "mlp"),
        **_TUNED,
    ),
    *(
        Claim(
            f"German: the {name} does not suit a table. We test whether the dense network wins.",
            "mlp",
            None,
            condition="smote",
            rivals=[f"sequence-networks/{model}"],
            paper_data=GERMAN,
        )
        for name, model in (("LSTM", "lstm"), ("1-D CNN", "cnn-1d"))
    ),
    Claim("Taiwan: gradient boosting reaches AUC 0.783.", "gbm", 0.7825, paper_data=TAIWAN),
    Claim("Taiwan: LightGBM reaches AUC 0.779.", "lightgbm", 0.7794, paper_data=TAIWAN),
    Claim("Taiwan: the network reaches AUC 0.766.", "mlp", 0.7660, paper_data=TAIWAN),
    Claim(
        "Taiwan: gradient boosting beats the SVM and the network.",
        "gbm",
        0.0165,
        rivals=("svm-rbf", "mlp"),
        paper_data=TAIWAN,
    ),
    *(
        Claim(
            f"{name}: SMOTE does not help the dense network.",
            "mlp",
            lead,
            rivals=["smote/mlp"],
            allows_tie=True,
            paper_data=data,
        )
        for name, lead, data in (("German", -0.0120, GERMAN), ("Taiwan", 0.0089, TAIWAN))
    ),
    Claim(
        "Taiwan: the SVM is slightly more accurate without SMOTE.",
        "svm-rbf",
        0.0373,
        "accuracy",
        rivals=["smote/svm-rbf"],
        sound_rivals=["smote-uncorrected/svm-rbf"],
        paper_data=TAIWAN,
    ),
)

QUESTIONS = (
    Claim(
        "German: is LightGBM better on all columns than on ten principal components?",
        "lightgbm",
        None,
        condition="reported-values",
        rivals=["pca/lightgbm"],
        paper_data=GERMAN,
    ),
    Claim(
        "Taiwan: is LightGBM's AUC higher without SMOTE?",
        "lightgbm",
        0.0080,
        rivals=["smote/lightgbm"],
        paper_data=TAIWAN,
    ),
    Claim(
        "Taiwan: does SMOTE raise the SVM's AUC?",
        "svm-rbf",
        0.0490,
        condition="smote",
        rivals=["original/svm-rbf"],
        paper_data=TAIWAN,
    ),
)

_FLAWS = (
    Flaw(
        "scored-on-training-rows",
        "inferred",
        "Tuning lifts the boosters' AUC from about 0.75 to 0.99 and more, which is what they "
        "score on rows that they were fitted on. The paper describes a proper hold-out.",
        "Nested cross-validation.",
    ),
    Flaw(
        "auc-from-labels",
        "inferred",
        "The tuned network's AUCs equal the mean of its recall and specificity, as they would if "
        "they were computed from 0/1 decisions.",
        "Compute the AUC from scores.",
    ),
    Flaw(
        "one-small-split",
        "stated",
        "With 90 test defaults an AUC's standard error is near 0.03, as large as the gaps between "
        "the untuned models.",
        "Repeated cross-validation, with intervals.",
        against=None,
        shown_in="Variation between random splits",
    ),
    Flaw(
        "different-test-sets",
        "inferred",
        "The reduced run's figures fit 200 test rows, and the others' fit 300.",
        "Use the same splits throughout.",
        against=None,
        shown_in="Variation between random splits",
    ),
    Flaw(
        "selected-before-split",
        "general",
        "Predictors that are chosen on all rows have seen the test rows. The paper does not say "
        "which rows chose its own.",
        "Choose them inside each fold.",
        against="no-flaw-reduced",
    ),
    Flaw(
        "smote-before-split",
        "general",
        "SMOTE on all rows puts synthetic copies of test loans among the training rows. The "
        "paper's figures speak against it: its SMOTE recalls in permutations 1 and 2 are "
        "multiples of 1/90, as its 90 real test defaults would give, and it reaches AUC 0.999 "
        "without SMOTE too.",
        "Resample training rows only.",
        against="no-flaw-smote",
    ),
    Flaw(
        "synthetic-validation",
        "inferred",
        "Keras validates on the last fifth of the rows, and SMOTE puts its own rows last. That "
        "could explain the paper's odd learning curves.",
        "Set the validation rows aside before SMOTE.",
        shown_in="What Keras would validate on after SMOTE",
    ),
    Flaw(
        "uncentred-vif",
        "inferred",
        "Its variance inflation factors are those of regressions without an intercept, which are "
        "high for any column that is far from zero.",
        "Use the usual, centred form.",
        shown_in="Variance inflation factors",
    ),
    Flaw(
        "sequences-unmeasured",
        "stated",
        "It judges the LSTM and the CNN by their learning curves, and on German credit only, "
        "though Taiwan's six monthly records are a real sequence.",
        "Measure both, and give the LSTM the months in order.",
        shown_in="The sequence networks",
    ),
)

PAPER = Paper(
    title="An SVM, boosters and networks on German and Taiwan credit",
    credit=(
        '"Accuracy Comparison Between Feedforward Neural Network, Support Vector Machine and '
        'Boosting Ensembles for Financial Risk Evaluation", Journal of Risk and Financial '
        "Management 18(4), 215, 2025, doi:10.3390/jrfm18040215."
    ),
    summary=(
        "The paper compares an SVM, three boosters and a dense network, with and without SMOTE, "
        "on one 70:30 split. On German credit (Hofmann 1994) it runs them at their defaults, "
        "tuned, and tuned on the top predictors, and tries an LSTM and a 1-D CNN. On Taiwan's "
        "credit cards (Yeh and Lien 2009) it runs the defaults."
    ),
    merits=(
        "To its credit, it uses public data and prints five metrics for each run of its five main "
        "models, which is what makes this check possible, and its untuned figures are believable."
    ),
    choices=(
        "Its grids and its random state are not given, so we search a few values around those it "
        "reports. It names four top predictors; we keep the ten encoded columns that matter most "
        "on the training rows. The model called svm-rbf also chooses its kernel when it is "
        "tuned. It announces PCA but reports no such run, so ten components, at its tuned values, "
        "are our choice. It gives the dense network's L2 penalty as 0.001 in one place and 0.01 in "
        "another; we use 0.001. How the LSTM and the 1-D CNN are trained is our choice. Where its "
        "prose and its tables give different figures, we take the tables'."
    ),
    datasets=(GERMAN, TAIWAN),
    claims=_CLAIMS,
    flaws=_FLAWS,
    figures=_FIGURES,
)
