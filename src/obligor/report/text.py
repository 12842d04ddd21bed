"""A report's first screen in words. The terminal prints it, and so says what the page says."""

from collections.abc import Sequence

from obligor.base.exhibits import Check, Document


def overall_verdict(checks: Sequence[Check]) -> str:
    """Name the checks that fail, are to watch, or did not run."""
    failed, watched, not_run = (
        ", ".join(
            dict.fromkeys(check.subject.lower() for check in checks if check.status == status)
        )
        for status in ("fail", "watch", "not run")
    )
    return (
        (f"Fails: {failed}." if failed else "No check fails.")
        + (f" To watch: {watched}." if watched else "")
        + (f" Not run: {not_run}." if not_run else "")
    )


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
