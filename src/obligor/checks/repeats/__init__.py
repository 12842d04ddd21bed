"""Rows that belong together: one borrower's loans, one loan's periods, and copies."""
