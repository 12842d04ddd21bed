"""From a table to findings: one small module for each kind of check."""
