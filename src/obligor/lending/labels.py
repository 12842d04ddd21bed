"""Column names in words that an applicant would understand."""

import re
from functools import cache

from obligor.lending.subjects import ColumnKind, subject_label

_WORD_BREAK = re.compile(
    r"[_.\s]+|(?<=[a-z])(?=[A-Z\d])|(?<=\d)(?=[A-Z][a-z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
)
_PERIOD = re.compile(r"(?<!over)(?<!under) (l ?|last )?(\d+) ?(?:m|months)$", re.IGNORECASE)
_FLAG_WORDS = {"flag", "flg", "ind", "indicator", "yn"}
_ACRONYMS = {"apr", "atm", "ccj", "dmp", "dro", "ebit", "ebitda", "iva", "uk", "vat"}
_CODED = re.compile(r"([a-z]{1,2}|var|attr|attribute|col|column|feat|feature|field)?[\W_]*\d*")
_ASSET = re.compile(
    r"\b(savings?|checking|deposits?|down payment|assets?|limit|value|worth|equity|unused)\b"
)
_REASSURING = re.compile(
    r"\b(electoral|voters'? roll|verified|home ?owner|owns|(tele)?phone|employed|bank account)\b"
)
_NEGATED = re.compile(r"\b(no|not|non|never|without|self|missing|changed?)\b")
_DEBT = re.compile(
    r"\b(debts?|owed|outstanding|statements|revolving balance|amount (due|requested)|loan amount"
    r"|monthly payment|instal?lment$)\b"
)
_OTHER_SIGNS = {"term of the loan": 1, "mileage": 1, "time at the present address": -1}
_NOT_MONEY = re.compile(r"\b(share|number|percent\w*|ratio|rate|age|time|to|over|per)\b")

_ABBREVIATIONS = {
    short: words
    for words, shorts in {
        "account": "acc acct",
        "accounts": "accs accts",
        "amount": "amt amnt",
        "average": "avg",
        "balance": "bal",
        "count": "cnt",
        "credit": "cr cred",
        "current": "cur curr",
        "days past due": "dpd",
        "debt-to-income ratio": "dti",
        "delinquency": "delinq dlq",
        "derogatory reports": "derog",
        "employment": "emp empl",
        "history": "hist",
        "income": "inc",
        "inquiries": "inq inqs",
        "limit": "lim",
        "loan-to-value ratio": "ltv",
        "months": "mths mos",
        "number of": "num nbr n",
        "payment": "pmt pymnt",
        "payment-to-income ratio": "pti",
        "percentage": "pct",
        "previous": "prev",
        "revolving": "revol",
        "total": "tot",
        "utilisation": "util",
        "years": "yrs",
    }.items()
    for short in shorts.split()
}

# The headers of widely used layouts, in lower case. A final # stands for one digit.
_LABELS = {
    # Home equity loans, as in SAS's HMEQ.
    "clage": "Length of credit history",
    "clno": "Number of credit lines",
    "debtinc": "Debt-to-income ratio",
    "delinq": "Number of delinquent credit lines",
    "derog": "Number of major derogatory reports",
    "job": "Occupation",
    "loan": "Amount requested",
    "mortdue": "Amount due on the existing mortgage",
    "ninq": "Number of recent credit inquiries",
    "reason": "Purpose of the loan",
    "value": "Value of the collateral",
    "yoj": "Length of present employment",
    # Monthly card statements, as in UCI's Taiwan data.
    "bill_amt#": "Balance on recent statements",
    "limit_bal": "Credit limit",
    "pay_#": "Delay in recent repayments",
    "pay_amt#": "Amount of recent repayments",
    # Give Me Some Credit.
    "numberoftime30-59dayspastduenotworse": "Number of payments 30 to 59 days late",
    "numberoftime60-89dayspastduenotworse": "Number of payments 60 to 89 days late",
    "numberoftimes90dayslate": "Number of payments 90 or more days late",
    "numberrealestateloansorlines": "Number of real estate loans or lines",
    "revolvingutilizationofunsecuredlines": "Share of revolving credit in use",
    # LendingClub.
    "acc_now_delinq": "Number of accounts now past due",
    "acc_open_past_24mths": "Number of accounts opened in the last two years",
    "addr_state": "State of residence",
    "all_util": "Share of all credit limits in use",
    "annual_inc": "Annual income",
    "annual_inc_joint": "Joint annual income",
    "application_type": "Type of application",
    "avg_cur_bal": "Average balance of accounts",
    "bc_open_to_buy": "Unused credit on bank cards",
    "bc_util": "Share of bank card limits in use",
    "chargeoff_within_12_mths": "Number of charge-offs in the last year",
    "collections_12_mths_ex_med": "Number of non-medical collections in the last year",
    "delinq_2yrs": "Number of late payments in the last two years",
    "delinq_amnt": "Amount now past due",
    "desc": "Description",
    "disbursement_method": "Method of paying out the loan",
    "dti": "Debt-to-income ratio",
    "dti_joint": "Joint debt-to-income ratio",
    "earliest_cr_line": "Length of credit history",
    "emp_length": "Length of employment",
    "emp_title": "Employment",
    "fico_range_high": "Credit bureau score",
    "fico_range_low": "Credit bureau score",
    "funded_amnt": "Amount of the loan",
    "funded_amnt_inv": "Amount funded by investors",
    "grade": "The lender's own grade",
    "home_ownership": "Home ownership",
    "il_util": "Share of instalment credit still owed",
    "initial_list_status": "Type of listing",
    "inq_fi": "Number of personal finance inquiries",
    "inq_last_12m": "Number of credit inquiries in the last year",
    "inq_last_6mths": "Number of credit inquiries in the last six months",
    "installment": "Monthly payment",
    "int_rate": "Interest rate",
    "loan_amnt": "Amount requested",
    "max_bal_bc": "Largest revolving balance",
    "mo_sin_old_il_acct": "Age of the oldest instalment account",
    "mo_sin_old_rev_tl_op": "Age of the oldest revolving account",
    "mo_sin_rcnt_rev_tl_op": "Age of the newest revolving account",
    "mo_sin_rcnt_tl": "Age of the newest account",
    "mort_acc": "Number of mortgage accounts",
    "mths_since_last_delinq": "Time since the last late payment",
    "mths_since_last_major_derog": "Time since the last payment 90 days late",
    "mths_since_last_record": "Time since the last public record",
    "mths_since_rcnt_il": "Age of the newest instalment account",
    "mths_since_recent_bc": "Age of the newest bank card",
    "mths_since_recent_bc_dlq": "Time since the last late bank card payment",
    "mths_since_recent_inq": "Time since the last credit inquiry",
    "mths_since_recent_revol_delinq": "Time since the last late revolving payment",
    "num_accts_ever_120_pd": "Number of accounts ever 120 days past due",
    "num_actv_bc_tl": "Number of active bank cards",
    "num_actv_rev_tl": "Number of active revolving accounts",
    "num_bc_sats": "Number of bank cards in good standing",
    "num_bc_tl": "Number of bank cards",
    "num_il_tl": "Number of instalment accounts",
    "num_op_rev_tl": "Number of open revolving accounts",
    "num_rev_accts": "Number of revolving accounts",
    "num_rev_tl_bal_gt_0": "Number of revolving accounts with a balance",
    "num_sats": "Number of accounts in good standing",
    "num_tl_120dpd_2m": "Number of accounts now 120 days past due",
    "num_tl_30dpd": "Number of accounts now 30 days past due",
    "num_tl_90g_dpd_24m": "Number of accounts 90 days past due in the last two years",
    "num_tl_op_past_12m": "Number of accounts opened in the last year",
    "open_acc": "Number of open credit lines",
    "open_acc_6m": "Number of accounts opened in the last six months",
    "open_act_il": "Number of active instalment accounts",
    "open_il_12m": "Number of instalment accounts opened in the last year",
    "open_il_24m": "Number of instalment accounts opened in the last two years",
    "open_rv_12m": "Number of revolving accounts opened in the last year",
    "open_rv_24m": "Number of revolving accounts opened in the last two years",
    "pct_tl_nvr_dlq": "Share of accounts never past due",
    "percent_bc_gt_75": "Share of bank cards near their limit",
    "policy_code": "Type of product",
    "pub_rec": "Number of derogatory public records",
    "pub_rec_bankruptcies": "Number of bankruptcies",
    "purpose": "Purpose of the loan",
    "revol_bal": "Revolving balance",
    "revol_bal_joint": "Joint revolving balance",
    "revol_util": "Share of revolving credit in use",
    "sub_grade": "The lender's own grade",
    "tax_liens": "Number of tax liens",
    "term": "Term of the loan",
    "title": "Title of the loan",
    "tot_coll_amt": "Amount ever in collection",
    "tot_cur_bal": "Balance of all accounts",
    "tot_hi_cred_lim": "Total credit limit",
    "total_acc": "Number of credit lines",
    "total_bal_ex_mort": "Debt other than mortgages",
    "total_bal_il": "Balance of instalment accounts",
    "total_bc_limit": "Total bank card limit",
    "total_cu_tl": "Number of finance accounts",
    "total_il_high_credit_limit": "Total instalment credit",
    "total_rev_hi_lim": "Total revolving credit limit",
    "verification_status": "Verification of income",
    "verification_status_joint": "Verification of joint income",
    "verified_status_joint": "Verification of joint income",
    "zip_code": "Postal code",
}
# LendingClub repeats its columns for the second applicant, under this prefix.
_SECOND_APPLICANT = "sec_app_"

# With the words of the labels above, these are the ones that a header may have in a letter.
_PLAIN_WORDS = """a account active address advance adverse affordability after age agreement alimony
allowance amount and annual annuity any applicant applied approved arrears assessed asset assets at
auto available average bank bankruptcy before behavior behaviour benefit bill bonus borrowed
borrower borrowing bounced budget building bureau business by capital car card cash category change
charge charged check checked checking cheque child closed co collateral collected collection
commercial commitment company complete condition confirmed consumer continuous contract conviction
cosigner cost count county court cover coverage creditor criminal current customer daily date day
debit debt debtor declared declined default degree delay delayed delinquency delinquent department
dependant dependent deposit direct dishonoured disposable distance document down due duration earned
earning earnings economic education electoral email employed employee employer employment energy
enquiries enquiry equipment equity established estate estimated ever excess existing expenditure
expense expenses experience failed family fee file filed finance financed financial first fixed flow
for foreclosure free frequency from fuel full fund funds furniture future gambling gap garnishment
grace grocery gross growth guarantee guaranteed guarantor had has held high highest hire history
holder home homeowner hour hours house household housing identity in income industry inflow inquiry
installment instalment insufficient insurance insured intent interest inventory investment invoice
is job judgement judgment known land landline landlord last late latest lease legal lender length
level leverage liabilities liability licence license lien limit line liquidity list listed lived
living location longest loss low lowest made maintenance make management manufacturer margin market
maximum means medical member membership merchant method mileage minimum missed mix mobile model
money month more mortgage most name negative net never new next no non nonpayment not occupancy
occupation off old on one ongoing online open opened operating or order original other out outflow
outgoings outstanding over overdraft overdrawn overdue overtime own owned owner ownership owns paid
part partner past pay payable payday payer payment payroll pension per percentage period permanent
person personal phone plan position positive premium prepaid present previous price primary
principal prior product profession professional profit proof property public purchase purpose
qualification quarter quarterly quick range real reason receipt receivable received recent record
recorded reference refund refused registered registration regular rejected relationship remaining
renewal rent rental rented repaid repayment reported repossession request requested required reserve
residence residency resident residential rest retained retirement return returned revenue revolving
role roll salary sale same saving savings schedule search season second sector secured security self
service settled settlement share shop short signer since size small source spend spending stability
stable staff standing state stated statement stock store student subscription successful supplier
support surplus tax telephone temporary tenancy tenant tenure term than the time timely title to top
trade trading transaction transfer turnover type under unemployed unemployment unpaid unsecured up
usage use used utilisation utility utilization valuation value variable vehicle verification
verified volume wage wealth week weekly were with withdrawal within without work working worst worth
written year yearly"""
# A header of only these names no factor: "risk score: low" is no specific reason.
_VAGUE_WORDS = """a amount application average code count credit current customer is loan model
number of rate ratio score source status total type value"""


def known_label(column: str, kind: ColumnKind = "number") -> str | None:
    """Return the built-in words for a column of a known layout or subject, if there are any.

    >>> known_label("sec_app_open_acc"), known_label("ingresos_mensuales")
    ('Number of open credit lines of the co-applicant', 'Income')
    """
    name = column.lower().removeprefix(_SECOND_APPLICANT)
    if label := _LABELS.get(name) or _LABELS.get(re.sub(r"\d$", "#", name)):
        return label + " of the co-applicant" * (name != column.lower())
    return subject_label(column, kind)


def plain_label(column: str) -> str:
    """Turn a column's name into words: the built-in ones, or else those of its header."""
    return known_label(column) or header_label(column)


def header_label(column: str) -> str:
    """Write a header out, with its abbreviations in full and its acronyms kept.

    >>> list(map(header_label, ["NumOpenAccts", "IVA_Flag", "WorstStatus12m"]))
    ['Number of open accounts', 'IVA', 'Worst status over 12 months']
    """
    words = _WORD_BREAK.sub(" ", column).split()
    words = [word for word in words if word.lower() not in _FLAG_WORDS] or words
    text = " ".join(_written_out(word, shouted=column.isupper()) for word in words)
    text = re.sub(r"\b(of|ratio) \1\b", r"\1", text)
    text = _PERIOD.sub(
        lambda found: f" {'in the last' if found[1] else 'over'} {found[2]} months", text
    )
    return text[:1].upper() + text[1:] or "Unnamed column"


def _written_out(word: str, *, shouted: bool) -> str:
    lower = word.lower()
    if lower in _ABBREVIATIONS:
        return _ABBREVIATIONS[lower]
    if lower in _ACRONYMS:
        return word.upper()
    return word if not shouted and len(word) > 1 and word[:2].isupper() else lower


def flag_sign(label: str) -> int:
    """Return -1 for a yes-or-no column whose yes is a good sign, or else 0.

    >>> flag_sign("On electoral roll"), flag_sign("Not on electoral roll")
    (-1, 0)
    """
    words = label.lower()
    return -bool(_REASSURING.search(words) and not _NEGATED.search(words))


def money_sign(label: str) -> int:
    """Return 1 for a debt and -1 for an asset, of which less and more are good signs, or else 0.

    A long term or mileage counts as a debt, and a long time at one address as an asset.

    >>> [money_sign(label) for label in ("Total debt", "Credit limit", "Debt to assets")]
    [1, -1, 0]
    """
    words = label.lower()
    if words in _OTHER_SIGNS:
        return _OTHER_SIGNS[words]
    if _NOT_MONEY.search(words):
        return 0
    return bool(_DEBT.search(words)) - bool(_ASSET.search(words))


def is_coded(label: str) -> bool:
    """Tell whether a label is a mere code, which would mean nothing to an applicant.

    >>> [is_coded(plain_label(name)) for name in ("X12", "column_3", "dti", "age")]
    [True, True, False, False]
    """
    return _CODED.fullmatch(label.lower()) is not None


def is_plain_english(label: str) -> bool:
    """Tell whether a header, written out, names a factor in words that an applicant knows.

    >>> list(map(is_plain_english, ["Vehicle age", "Totale linee", "Cust seg", "Credit type"]))
    [True, False, False, False]
    """
    words = _singulars(label)
    return words <= _known_words() and not words <= _singulars(_VAGUE_WORDS)


def _singulars(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W\d_]+", text.lower())}


@cache
def _known_words() -> set[str]:
    return _singulars(
        " ".join([_PLAIN_WORDS, *_LABELS.values(), *_ABBREVIATIONS.values(), *_ACRONYMS])
    )
