"""What the peer-to-peer benchmark says."""

from obligor.studies.paper import Claim, Flaw, Paper, PaperData, published_table

METRICS = ("accuracy", "auc", "ks", "specificity", "npv", "recall", "precision", "f1", "kappa")
FIGURES = {
    "lightgbm": (0.6857, 0.7492, 0.3837, 0.7147, 0.6755, 0.6566, 0.6973, 0.6762, 0.3713),
    "cnn-grid": (0.6727, 0.7356, 0.3581, 0.6953, 0.6658, 0.6494, 0.6824, 0.6643, 0.3449),
    "logistic": (0.6687, 0.7282, 0.3497, 0.6732, 0.6673, 0.6644, 0.6705, 0.6672, 0.3375),
    "lda": (0.6681, 0.7276, 0.3490, 0.6740, 0.6662, 0.6623, 0.6703, 0.6661, 0.3362),
    "mlp": (0.6685, 0.7363, 0.3622, 0.6928, 0.6628, 0.6450, 0.6791, 0.6595, 0.3375),
    "naive-bayes": (0.6427, 0.6858, 0.3049, 0.5641, 0.6711, 0.7216, 0.6244, 0.6682, 0.2856),
    "forest": (0.6389, 0.6906, 0.2893, 0.5756, 0.6592, 0.7023, 0.6233, 0.6604, 0.2779),
    "tree": (0.6363, 0.6559, 0.2793, 0.6762, 0.6260, 0.5962, 0.6487, 0.6211, 0.2724),
}
REVENUE = 818_600_000

_OTHERS = tuple(FIGURES)[1:]


def _claim(statement: str, model: str, published: float, metric: str, *rivals: str) -> Claim:
    return Claim(statement, model, published, metric, "undersampled", sound="tuned", rivals=rivals)


_CLAIMS = (
    _claim("LightGBM reaches AUC 0.749.", "lightgbm", 0.7492, "auc"),
    _claim("LightGBM's precision is 69.7%.", "lightgbm", 0.6973, "precision"),
    _claim("LightGBM is the best of the eight by AUC.", "lightgbm", 0.0129, "auc", *_OTHERS),
    _claim("LightGBM is the best by KS.", "lightgbm", 0.0215, "ks", *_OTHERS),
    _claim("LightGBM is the best by accuracy.", "lightgbm", 0.0130, "accuracy", *_OTHERS),
    _claim(
        "LightGBM beats the three statistical models.",
        *("lightgbm", 0.0210, "auc", "logistic", "lda", "naive-bayes"),
    ),
)

QUESTIONS = (
    _claim("Does logistic regression beat the forest?", "logistic", 0.0376, "auc", "forest"),
    _claim(
        "Does logistic regression beat naive Bayes and the tree?",
        *("logistic", 0.0424, "auc", "naive-bayes", "tree"),
    ),
)

_FLAWS = (
    Flaw(
        "balanced-test-folds",
        "stated",
        "Paid loans are undersampled in all ten parts, so half of each test fold defaults. AUC "
        "and KS are unharmed, but precision, F-measure and kappa describe no real book.",
        "Undersample training rows only, and correct the probabilities.",
        metric="precision",
        against="no-flaw-uncorrected",
    ),
    Flaw(
        "revenue-sum",
        "stated",
        "A lead in accuracy over the mean of seven weaker models is multiplied by company "
        "revenue, which prices a missed default and a lost customer alike.",
        "Count each loan's profit, at a cut-off chosen on other loans.",
        shown_in="Profit on each loan offered",
    ),
    Flaw(
        "closed-loans-only",
        "inferred",
        "Its 36- and 60-month loans had mostly not reached term, so the finished ones would be "
        "early payoffs and early charge-offs.",
        "Use matured vintages, or a fixed horizon.",
        metric="observed_rate",
    ),
    Flaw(
        "independent-t-test",
        "stated",
        "Shared, overlapping folds are tested as independent samples, 252 times.",
        "Use the corrected paired t-test with Holm's adjustment.",
        shown_in="Pairs that differ at the 5% level",
    ),
    Flaw(
        "prepared-before-split",
        "stated",
        "In the order that it gives its steps, imputing and scaling come ahead of the split.",
        "Fit them inside each fold.",
    ),
    Flaw(
        "random-folds",
        "stated",
        "Its folds are random, so a model learns from loans later than those that test it.",
        "Add a test on the latest loans.",
        against="out-of-time",
    ),
    Flaw(
        "weak-settings",
        "inferred",
        "It says that tuning was not its focus, and its settings were not available. A forest "
        "well behind logistic regression suggests that the ranking partly reflects them. This "
        "run uses our own settings, with no search.",
        "Give every model the same budget, inside each fold.",
        against="tuned",
    ),
)

PAPER = Paper(
    title="Eight classifiers on peer-to-peer loans",
    credit=(
        'Po-Chang Ko, Ping-Chen Lin, Hoang-Thu Do and You-Fu Huang, "P2P Lending Default '
        'Prediction Based on AI and Statistical Models", Entropy 24(6), 801, 2022, '
        "doi:10.3390/e24060801."
    ),
    summary=(
        "The paper compares three statistical and five machine-learning classifiers on "
        "LendingClub loans made from July 2018 to June 2019, by nine metrics on ten balanced "
        "folds. It tests every pair of models, and turns the winner's lead into revenue."
    ),
    merits=(
        "To its credit, it leaves out the columns written after the lending decision, "
        "cross-validates, says that tuning was not its focus, and reports a believable AUC."
    ),
    choices=(
        "Its appendices were not available, so the list of features, one-hot coding and every "
        "model's settings are our choices. Its t-test is the pooled one, which has 18 degrees of "
        "freedom on ten folds; it states 9, and we give both."
    ),
    datasets=(PaperData("LendingClub, July 2018 to June 2019", 60_993, 8_876, tested_share=1),),
    claims=_CLAIMS,
    flaws=_FLAWS,
    figures=list(published_table("undersampled", METRICS, FIGURES)),
)
