"""A report's first screen as text, so that the terminal says what the page says."""

from obligor.base.exhibits import Document


def first_screen(document: Document) -> str:
    """Return the cautions, the verdict, the headline figures and the checks."""
    figures = [
        f"  {each.label}: {each.value}" + (f" ({each.detail})" if each.detail else "")
        for each in document.headlines
    ]
    checks = [
        f"{check.status.upper():<8}{check.subject}: {check.text}" for check in document.worst_first
    ]
    paragraphs = ([*document.cautions, *document.verdict, *figures], checks)
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
