"""``audit.py`` runs the checks of ``inputs``, ``repeats``, ``leaks`` and the outcome."""
