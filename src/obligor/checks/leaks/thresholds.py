"""How much evidence each leak check asks for. docs/methods/audit.md describes the checks."""

MIN_PER_CLASS = 10  # defaults, and good loans, without which the two are not compared
NOTE_LOG_P, LEAK_LOG_P = 12, 25  # minus the log of a p-value, for a note and for a leak
MIN_Z = 4.5  # standard errors
NEARLY_ALL = 0.97  # the share of loans for which a rule must hold
RARE_STATUS_SHARE = 0.1  # an open status with fewer of the good loans is taken for arrears
VINTAGE_RATE_FLOOR = 0.5  # a vintage's default rate is raised to this share of the book's

# One column. Honest ones reach an AUC of about 0.92, and a little more if not monotonic.
STRONG_AUC = 0.78
LEAK_MONOTONIC_AUC, LEAK_AUC, LEAK_AUC_LOWER_BOUND = 0.955, 0.975, 0.92
LEAK_BLANK_AUC = 0.84  # honest blanks, such as a missing debt ratio, reach about 0.8
OUTLIER_AUC, OUTLIER_GAP = 0.9, 0.15  # a doubt, if no ordinary column is within the gap
MAX_OUTCOME_LEVELS = 20  # of a column that restates the outcome

# Pure regions: the share of a class that one must hold. Honest tails reach certain default.
REGION_DEFAULT_SHARE = {"unusual": 0.1, "blank": 0.15, "level": 0.15, "tail": 0.3}
REGION_GOOD_SHARE = {"unusual": 0.1, "blank": 0.2, "level": 0.2, "tail": 0.2}
REGION_MIN_EXPECTED, TAIL_MIN_EXPECTED = 15, 40  # defaults expected where none was seen

# Names. The first two confirm a leak, but only a doubt for distress and arrears, which are honest
# on a behavioural tape. The others raise a doubt, beside a leak named for payments or progress.
NAMED_AUC = {"default": 0.65, "distress": 0.6, "progress": 0.8, "payments": 0.8, "servicing": 0.88}
NAMED_ODDS_RATIO = 3.5  # a bureau's record of such events seldom passes 3
MAX_NAMED_LEVELS = 50  # of a category whose levels are read as names
RELATED_AUC = {"default": 0.52, "distress": 0.55, "progress": 0, "payments": 0.65, "servicing": 0.8}
RELATED_ODDS_RATIO = 1.5

# Families.
EVENT_LIFT, STATUS_LIFT = 5, 2  # how much likelier one class is to have a leak's event or status
BLANK_EVENT_LIFT = 20  # the same, of its blanks, which honestly mark kinds of loan too
EVENT_MAX_SHARE = 0.9  # columns that are nearly always filled share their blanks for any reason
MIN_SERIES, SERIES_LEAK_SHARE = 3, 0.2  # the columns of a numbered series, and its leaks
SERIES_CORRELATION = 0.4  # between its neighbours
BLOCK_MIN_STEPS, BLOCK_MAX_MONTHS = 3, 36  # the different ages at which a block's columns fill in

# The features together. Home-equity loans reach 0.98 honestly, and company accounts 0.99.
DOMINANT_AUC, DOMINANT_LOSS = 0.85, 0.05  # from here columns that carry so much of it are named,
IMPLAUSIBLE_AUC = 0.9  # from here they always are, and doubted if named for later events,
PERFECT_AUC, SETTLED_AUC = 0.995, 0.98  # and from here training stops, until less is left
TOP_GAIN_SHARE = 0.15  # of the booster's gain

# Pairs. Honest ratios reach about 0.9. A matched pair is equal for one outcome only.
PAIR_AUC, MATCHED_PAIR_AUC, PAIR_AUC_MARGIN = 0.935, 0.85, 0.065
REFRESHED_AUC, REFRESHED_OUT_OF_RANGE = 0.76, 0.35  # the second is a share of the defaults
REVISED_MIN_DEFAULTS, REVISED_SHARE = 15, 0.1
REVISED_LIFT, REVISED_LEAK_LIFT = 5, 100  # between the two it is a doubt, unless its name agrees

# Dates, and what accrues with time.
LATE_DATE_SHARE = 0.05  # fewer late dates are typing errors, unless mostly on defaults
FUNDING_MONTHS = 3  # from the decision to funding or the first due date
NEAR_DATE_AUC = 0.68  # a date within those months that predicts so well is when the loan ended
AGE_COUNT_CORRELATION, AGE_AMOUNT_CORRELATION = 0.9, 0.6
COUNTDOWN_SHARE, COUNTDOWN_LIFT = 0.6, 2  # the loans that match, and how far beyond chance
SCHEDULE_SHARE, SCHEDULE_LIFT, SCHEDULE_MIN_MATCHES = 0.06, 4, 25

# Sums.
SUM_EXACT_SHARE = 0.3  # a sum may fail on many loans, as a term may be missing from the tape
UNPAID_DEFAULT_SHARE = 0.9  # of the loans on which a part of the amount lent is zero
NEAR_COPY_TOLERANCE = 0.01  # the relative difference from a leaked term
AMOUNT_LENT_AUC = 0.68  # a large term that predicts better is not the amount lent

# Two extracts. Fewer changes are corrections.
CHANGED_SHARE, MIN_CHANGES = 0.005, 3

# A present state: the repaid loans that would have it set at the open loans' rate, and the share
# of those that may.
RESET_MIN_EXPECTED, RESET_MAX_SHARE = 10, 0.05
# A loan's own balance: its highest share of the amount lent, and the share of loans above that.
BALANCE_MAX_SHARE, BALANCE_MAX_ABOVE = 1.25, 0.2
BALANCE_MIN_LOANS, BALANCE_AGE_CORRELATION = 50, -0.5
# Arrears at a review: how many times as often defaults were a little late, and the highest value
# of a column that counts months.
EARLY_ARREARS_LIFT, MAX_MONTHS_LATE = 1.5, 29
