"""One module for each kind of evidence that a column was written after the decision."""
