"""What the hardship study says."""

from obligor.studies.paper import Claim, Flaw, Paper, PaperData, published_table

METRICS = ("accuracy", "precision", "recall", "f1", "auc")
# The paper's main model has a sigmoid kernel. Its section on titles calls the SVM linear.
SVM, LINEAR_SVM = "svm-sigmoid", "svm-linear"
RIVALS = ("bayes-point", "tree", "logistic", "mlp")

MAIN_FIGURES = {
    SVM: (0.855, 0.802, 0.832, 0.817, 0.933),
    "bayes-point": (0.821, 0.699, 0.978, 0.880, 0.689),
    "tree": (0.733, 0.765, 0.931, 0.822, 0.752),
    "logistic": (0.729, 0.754, 0.930, 0.817, 0.763),
    "mlp": (0.771, 0.751, 0.863, 0.819, 0.929),
}
_SIGNIFICANT = (0.846, 0.784, 0.837, 0.810, 0.918)
_TITLE_FIGURES = {
    "titles-1-grams": (0.634, 0.539, 0.411, 0.466, 0.678),
    "titles-2-grams": (0.609, 0.494, 0.013, 0.025, 0.536),
    "titles-3-grams": (0.609, 0.462, 0.006, 0.012, 0.534),
    "titles-4-grams": (0.609, 0.419, 0.004, 0.009, 0.533),
    "significant-terms": _SIGNIFICANT,
    "loans-with-a-term": _SIGNIFICANT,
    "terms-and-predictors": _SIGNIFICANT,
}

_CLAIMS = (
    Claim("The sigmoid SVM reaches AUC 0.933.", SVM, 0.933),
    Claim("The sigmoid SVM is 85.5% accurate.", SVM, 0.855, "accuracy"),
    Claim("The sigmoid SVM has a higher AUC than its four rivals.", SVM, 0.004, rivals=RIVALS),
    Claim(
        "The sigmoid SVM has a higher AUC than logistic regression.",
        SVM,
        0.170,
        rivals=["logistic"],
    ),
    Claim(
        "The sigmoid SVM passes AUC 0.70, the cited level of rich information.",
        SVM,
        0.233,
        above=0.7,
    ),
    Claim(
        "The words of job titles predict default.",
        LINEAR_SVM,
        0.178,
        condition="titles-1-grams",
        above=0.5,
    ),
    Claim(
        "Single words beat pairs of words.",
        LINEAR_SVM,
        0.142,
        condition="titles-1-grams",
        rivals=[f"titles-2-grams/{LINEAR_SVM}"],
    ),
    Claim(
        "The model of the significant words reaches AUC 0.918.",
        LINEAR_SVM,
        0.918,
        condition="significant-terms",
        inferred="terms-and-predictors",
    ),
    Claim(
        "The significant words beat all the words.",
        LINEAR_SVM,
        0.240,
        condition="significant-terms",
        rivals=[f"titles-1-grams/{LINEAR_SVM}"],
    ),
)

QUESTIONS = (
    Claim("Does a linear SVM reach the paper's AUC of 0.933?", LINEAR_SVM, 0.933),
    Claim("Does a linear SVM reach the paper's accuracy of 85.5%?", LINEAR_SVM, 0.855, "accuracy"),
    Claim("Does a linear SVM beat the four rivals?", LINEAR_SVM, None, rivals=RIVALS),
    Claim("Does a linear SVM beat logistic regression?", LINEAR_SVM, None, rivals=["logistic"]),
    Claim("Does a linear SVM pass AUC 0.70?", LINEAR_SVM, None, above=0.7),
    Claim(
        "Do titles add to the other predictors?",
        LINEAR_SVM,
        None,
        condition="terms-and-predictors",
        rivals=[f"original/{LINEAR_SVM}"],
    ),
)

_FLAWS = (
    Flaw(
        "closed-loans-only",
        "inferred",
        "Only finished loans are kept. 45% of them had a 2020 plan, too recent for most "
        "charge-offs, so those are probably early payoffs, and the plan's type gives the outcome "
        "away.",
        "Use matured plans, or count defaults within a fixed time of the plan's start.",
        against="no-flaw-matured",
        shown_in="What censoring adds",
    ),
    Flaw(
        "even-null",
        "stated",
        "Each word is tested against 50:50 where the base rate is 61:39, so a common word passes "
        "just by being common.",
        "Use Fisher's test against the other loans, and control false discoveries.",
        against="significant-terms",
        shown_in="Terms that pass each test",
    ),
    Flaw(
        "screened-before-split",
        "stated",
        "The columns are tested on all loans, test rows included.",
        "Test them inside each fold.",
    ),
    Flaw(
        "terms-before-split",
        "inferred",
        "The words appear to be tested on all loans too. This run shuffles the titles, so all "
        "that it finds is false.",
        "Test them inside each fold.",
        against="no-flaw-shuffled",
    ),
    Flaw(
        "predictors-among-titles",
        "inferred",
        "AUC 0.918 from 33 words is close to the full model's, so the other predictors were "
        "probably in that run.",
        "Measure titles alone, and their gain over the predictors.",
        against="significant-terms",
    ),
    Flaw(
        "later-plan-fields",
        "inferred",
        "A plan's length and deferral may show a later extension. The paper also suggests "
        "screening applicants, for whom no plan field exists yet.",
        "Use only what is known when the plan starts.",
    ),
    Flaw(
        "ratio-chosen-on-test",
        "inferred",
        "It varies the split ratio to tune the model, and describes no validation set, so test "
        "results may have chosen the ratio.",
        "Cross-validate.",
        shown_in="The SVM at each split ratio",
    ),
    Flaw(
        "unlike-test-rows",
        "inferred",
        "The rivals' metrics do not fit the SVM's test rows, or always each other.",
        "Score every model on the same rows.",
        shown_in="Do the paper's rows add up?",
    ),
)

PAPER = Paper(
    title="Default after a hardship plan",
    credit=(
        'David Maloney, Sung-Chul Hong and Barin Nag, "Economic Disruptions in Repayment of Peer '
        'Loans", International Journal of Financial Studies 11(4), 116, 2023, '
        "doi:10.3390/ijfs11040116."
    ),
    summary=(
        "The paper takes 15,355 LendingClub loans that went through a hardship plan, tests 23 "
        "predictors and the words of job titles against the outcome, and predicts default with "
        "an SVM and four rivals."
    ),
    merits=(
        "To its credit, it asks a question that lenders face and few study, leaves the plan's "
        "status out, sets a no-skill baseline, and prints the counts that let its tests be redone."
    ),
    choices=(
        "It names its columns in plain words, so the mapping to LendingClub's is ours, as are "
        "the rivals' settings. Its claims are judged on its sigmoid SVM. C = 1, a slope of one "
        "over the number of inputs and no offset are our choices, and a sigmoid kernel is "
        "sensitive to them, so a linear SVM runs beside it and measures the flaws. Its section on "
        "titles calls the SVM linear, so titles use that one, with the squared hinge. A few of "
        "its figures seem to be misprints, such as a no-skill accuracy of 69% where its counts "
        "give 61%, and the chi-square of employment length."
    ),
    datasets=(PaperData("LendingClub's hardship plans to 2020", 15_355, 5_993, tested_share=0.5),),
    claims=_CLAIMS,
    flaws=_FLAWS,
    figures=[
        *published_table("original", METRICS, MAIN_FIGURES),
        *(
            figure
            for condition, values in _TITLE_FIGURES.items()
            for figure in published_table(condition, METRICS, {LINEAR_SVM: values})
        ),
    ],
)
