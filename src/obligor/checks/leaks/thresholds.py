"""How much evidence each leak check asks for. docs/audit.md describes the checks."""

MIN_PER_CLASS = 10  # defaults, and good loans, without which the two are not compared
NOTE_LOG_P, LEAK_LOG_P = 12, 25  # minus the log of a p-value, for a note and for a leak
MIN_Z = 4.5  # standard errors
NEARLY_ALL = 0.97  # the share of loans for which a rule must hold

# One column. Honest ones reach an AUC of about 0.92, and a little more if not monotonic.
STRONG_AUC = 0.78
LEAK_MONOTONIC_AUC, LEAK_AUC, LEAK_AUC_LOWER_BOUND = 0.955, 0.975, 0.92
LEAK_BLANK_AUC = 0.84  # honest blanks, such as a missing debt ratio, reach about 0.8
OUTLIER_AUC, OUTLIER_GAP, OUTLIER_MIN_OTHERS = 0.9, 0.15, 4
MAX_OUTCOME_LEVELS = 20  # of a column that restates the outcome

# Pure regions: the share of a class that one must hold. Honest tails reach certain default.
REGION_DEFAULT_SHARE = {"unusual": 0.1, "blank": 0.15, "level": 0.15, "tail": 0.3}
REGION_GOOD_SHARE = {"unusual": 0.1, "blank": 0.2, "level": 0.2, "tail": 0.2}
REGION_MIN_EXPECTED, TAIL_MIN_EXPECTED = 15, 40  # defaults expected where none was seen

# Names: the AUC that confirms one, on a tape without other leaks and on one with them.
NAMED_AUC = {"default": (0.65, 0.52), "payments": (0.8, 0.65), "servicing": (0.88, 0.72)}
APPLICATION_AUC = 0.75  # no column of an application reaches this
PENALTY_GOOD_SHARE, PENALTY_ODDS_RATIO, PENALTY_MIN_VALUES = 0.1, 3.5, 15

# Pairs. Honest ratios reach about 0.9. A matched pair is equal for one outcome only.
PAIR_AUC, MATCHED_PAIR_AUC, PAIR_AUC_MARGIN = 0.935, 0.85, 0.065
REFRESHED_AUC, REFRESHED_OUT_OF_RANGE = 0.76, 0.35  # the second is a share of the defaults
REVISED_MIN_DEFAULTS, REVISED_DEFAULT_SHARE = 15, 0.1
REVISED_LIFT, REVISED_LIFT_ALONE = 5, 100  # with other signs of servicing, and without

# Dates, and what accrues with time.
LATE_DATE_SHARE = 0.05  # fewer late dates are typing errors, unless mostly on defaults
FUNDING_MONTHS = 3  # from the decision to funding or the first due date
AGE_COUNT_CORRELATION, AGE_AMOUNT_CORRELATION = 0.9, 0.6
SCHEDULE_SHARE, SCHEDULE_LIFT, SCHEDULE_MIN_MATCHES = 0.06, 4, 25

# Sums.
SUM_EXACT_SHARE = 0.3  # a sum may fail on many loans, as a term may be missing from the tape
AMOUNT_LENT_AUC = 0.68  # a large term that predicts better is not the amount lent

# Two extracts. Fewer changes are corrections.
CHANGED_SHARE, MIN_CHANGES = 0.005, 3
