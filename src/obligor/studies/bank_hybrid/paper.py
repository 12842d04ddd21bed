"""What the bank study says."""

from typing import Any

from obligor.studies.paper import Claim, Flaw, Paper, PaperData, PublishedFigure

BANK = PaperData("an Ethiopian bank's borrowers", 14_454, 6_823, tested_share=0.2)
HEADS = {"cnn-1d+svm": "svm-rbf", "cnn-1d+forest": "forest", "cnn-1d+tree": "tree"}
MODELS = ("cnn-1d", *HEADS)

_ACCURACY: dict[str, Any] = {"metric": "accuracy", "sound": "tuned", "inferred": "chosen-on-test"}
_CLAIMS = (
    Claim("The CNN with an SVM is 98.6% accurate.", "cnn-1d+svm", 0.986, **_ACCURACY),
    *(
        Claim(
            f"The CNN with {name} beats the CNN alone.",
            hybrid,
            lead,
            rivals=["cnn-1d"],
            **_ACCURACY,
        )
        for name, hybrid, lead in (
            ("an SVM", "cnn-1d+svm", 0.119),
            ("a tree", "cnn-1d+tree", 0.102),
            ("a forest", "cnn-1d+forest", 0.088),
        )
    ),
    Claim(
        "The SVM is the best of the three classifiers.",
        "cnn-1d+svm",
        0.017,
        rivals=("cnn-1d+forest", "cnn-1d+tree"),
        **_ACCURACY,
    ),
)

QUESTIONS = (
    *(
        Claim(
            f"Do the CNN's features help the {name}?",
            hybrid,
            None,
            sound="tuned",
            rivals=[head],
        )
        for name, (hybrid, head) in zip(("SVM", "forest", "tree"), HEADS.items(), strict=True)
    ),
    Claim(
        "Does the CNN with an SVM beat logistic regression and LightGBM?",
        "cnn-1d+svm",
        None,
        sound="tuned",
        rivals=("original/logistic", "original/lightgbm"),
    ),
)

_FLAWS = (
    Flaw(
        "chosen-on-test",
        "inferred",
        "Parameters were adjusted during testing, and no validation set is mentioned, so the best "
        "results were probably picked on the test rows. It tries several split ratios too; our "
        "run chooses only the classifiers' settings.",
        "Nested cross-validation.",
        against="no-flaw-tuned",
    ),
    Flaw(
        "no-plain-baselines",
        "inferred",
        "Its text mentions no run of the SVM, forest or tree on the inputs themselves, which would "
        "show whether the CNN's features help.",
        "Run each on the columns, and on an untrained network.",
        shown_in="Do the network's features help?",
    ),
    Flaw(
        "fixed-epochs",
        "inferred",
        "Classifiers on the CNN's features beat its own output by 9 to 12 points, which suggests "
        "that its 25 epochs did not suit it. Our run has 25 too, or 5 at quick effort.",
        "Stop early on validation loans.",
    ),
    Flaw(
        "one-split",
        "stated",
        "It reports one 80:20 hold-out, so its results depend on which loans were drawn.",
        "Cross-validate.",
        against=None,
        shown_in="Variation between random splits",
    ),
    Flaw(
        "prepared-before-split",
        "stated",
        "Each column is divided by its maximum over all loans.",
        "Impute and scale inside each fold.",
    ),
    Flaw(
        "balanced-sample",
        "inferred",
        "47% of its borrowers default, far above a normal book, so the sample was probably built "
        "to be balanced.",
        "Test at the natural default rate.",
        metric="pr_auc",
    ),
    Flaw(
        "post-origination-columns",
        "general",
        "A column that is recorded after the loan is made leaks its outcome. The paper does not "
        "say when its credit grade and history were recorded, and that cannot be checked without "
        "its data.",
        "Use only what was known at the decision.",
    ),
    Flaw(
        "confounded-sweep",
        "stated",
        "Its text credits both depth and criterion after changing the two together. Its tables, "
        "which we did not have, may separate them.",
        "Run the whole grid.",
        shown_in="The forest by criterion and depth",
    ),
    Flaw(
        "protected-traits",
        "stated",
        "Gender, marital status and age are inputs.",
        "Compare a run without them, and the results by group.",
        against="no-flaw-without-traits",
        shown_in="Results by protected group",
    ),
)

_MAIN = dict(zip(MODELS, (0.867, 0.986, 0.955, 0.969), strict=True))

PAPER = Paper(
    title="A 1-D CNN's features in an SVM, a forest and a tree",
    credit=(
        'Tamiru Melese, Tesfahun Berhane, Abdu Mohammed and Assaye Walelgn, "Credit-Risk '
        'Prediction Model Using Hybrid Deep-Machine-Learning Based Algorithms", Scientific '
        "Programming, 2023, article 6675425, doi:10.1155/2023/6675425."
    ),
    summary=(
        "The paper trains a 1-D CNN along each borrower's 16 inputs, takes the output of its last "
        "convolution as features, and fits an SVM, a forest and a tree on them. Its 14,454 "
        "borrowers of an Ethiopian bank are not public, so the method can be repeated but the "
        "figures cannot."
    ),
    merits=(
        "To its credit, it works on a real bank's book from a market that is seldom studied, "
        "lists its inputs with their codes, and sweeps each classifier's settings."
    ),
    choices=(
        "We had its text and Table 1, but not its other tables, its figures or its equations, so "
        "what we miss in it may be given there. "
        "Its layers were not available, so two blocks of 32 and 64 filters are our choice, as are "
        "the grids, the other split ratios, and Gini where it names both criteria. Its SVM's gamma "
        "depends on the scale of those layers' features, so a poor SVM as published is no evidence "
        "against the paper. As published, a larger tape is sampled to the paper's 14,454 loans, "
        "and all four models train on the same rows. The sound runs have every loan, with the "
        "SVM's kernel approximated beyond 3,000, or 500 at quick effort; an approximated or linear "
        "one uses the squared hinge. The columns enter in the tape's order, on which a convolution "
        "depends."
    ),
    datasets=(BANK,),
    claims=_CLAIMS,
    flaws=_FLAWS,
    figures=[
        *(PublishedFigure("original", model, "accuracy", value) for model, value in _MAIN.items()),
        PublishedFigure("kernel-rbf", "cnn-1d+svm", "accuracy", 0.965),
        PublishedFigure("gini-depth-5", "cnn-1d+forest", "accuracy", 0.9217),
    ],
)
