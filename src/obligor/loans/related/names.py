"""What the name of a related table's column suggests. Where it is silent, the safe guess holds."""

import re
import unicodedata

from obligor.reading.columns import name_words

# Names are often written without gaps, as "firstduedate" is, so most patterns match within words.
_PATTERNS = {
    "key": r"(id|key|\bno|\bnr|num|number|ref|code|\bcif)$|\b(id|nr)\b|customer|client|account",
    "identifier": r"\b(id|uuid|guid|key)\b|(loan|customer|client|account|user)id$",
    "start": r"issue|open|approv|creat|appl(y|ied|ication)|decision|disburs|start|origina|grant",
    "record": r"updat|\bas ?of|snapshot|report|pull|extract|\bscor|^date$|valid from|effective",
    "birth": r"birth|\bdob\b|\bborn\b|geburt|nacimiento|naissance",
    "scheduled": r"due|matur|expir|schedul|instal|planned|fa(e)?llig|vencim|echeance|scadenz",
    "revised": r"next|current|revised|overdue|past ?due|actual|\bfact\b|paid",
    "end": r"end ?date|\bend\b",
    "actual": r"actual|\bfact\b",
    "event": r"paid|pay|pymnt|clos|settl|default|\bend|terminat|charge|writ|updat|zahl|pago",
    "backwards": r"\b(ago|before|since|back)\b",
    "amount": r"am(ou)?nt|\bamt|principal|\bsum\b|betrag|monto|importe|montant",
    "paid": r"paid|payment|pymnt|received|collected|gezahlt|pagado",
    "owed": r"due|instal|schedul|annuity|billed|expected|fa(e)?llig|cuota",
    "balance": r"balance|debt|outstanding|saldo",
    "limit": r"limit|credit sum$",
    "arrears": r"dpd|overdue|past ?due|arrear|delinq|\blate\b|dayslate|missed|bounced|\bnsf\b",
    "term": r"term(?!inat)|tenor|duration|\brate\b|\bapr\b|price|type|product|purpose|channel"
    r"|currency|number$|\bno$|laufzeit|plazo",
    "state": r"status|state\b|active|outcome|result|\bbad|default|flag|loss|recover|writ|charge"
    r"|\bfees?\b|remaining|current|\blast|latest|stage|collection|restruct",
}


def suggests(name: str, *meanings: str) -> bool:
    """Tell whether a column's name suggests any of these meanings.

    >>> suggests("firstduedate", "scheduled"), suggests("AMT_PAYMENT", "owed")
    (True, False)
    """
    letters = unicodedata.normalize("NFKD", " ".join(name_words(name)))
    words = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return any(re.search(_PATTERNS[meaning], words) for meaning in meanings)


def may_change(name: str) -> bool:
    """Tell whether a column is named like one that servicing rewrites."""
    return suggests(name, "state", "paid", "balance", "arrears")


def is_fixed(name: str) -> bool:
    """Tell whether a column is named like a term that is set when its row is written."""
    return suggests(name, "amount", "owed", "term", "limit") and not may_change(name)
