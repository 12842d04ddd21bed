"""LendingClub's columns in eight themes. The paper names five of them; the sorting is ours."""

import re

from obligor.loans import lendingclub

_THEMES = {
    "identifiers and text": "id|member_id|url|desc|title|policy_code|simulated",
    "status and purpose": "loan_status|purpose|initial_list_status|application_type|pymnt_plan",
    "hardship and settlement": ".*(hardship|settlement).*|deferral_term|payment_plan.*|orig_proj.*",
    "payments": "|".join(lendingclub.POST_ORIGINATION),
    "loan characteristics": "(loan|funded)_.*|term|int_rate|installment.*|(sub_)?grade|issue_d"
    "|disbursement_method",
    "borrower information": "emp_.*|home_ownership|annual_inc.*|verification_status.*|zip_code"
    "|addr_state",
    "credit profile": "(high_)?dti.*|fico_.*|delinq_2yrs|earliest_cr_line|credit_history.*|has_.*"
    "|inq_last_6mths|mths_since_last_.*|open_acc|open_account_share|total_acc|pub_rec.*|revol.*"
    "|high_utilisation",
}
_OTHERWISE = "advanced credit metrics"


def theme_of(column: str) -> str:
    """Return the theme of one of LendingClub's columns, or of a feature made from them.

    >>> theme_of("fico_range_low"), theme_of("bc_util")
    ('credit profile', 'advanced credit metrics')
    """
    field = lendingclub.field_of(column)
    themes = (theme for theme, names in _THEMES.items() if re.fullmatch(names, field))
    return next(themes, _OTHERWISE)
