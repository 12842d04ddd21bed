"""From a probability to points, grades, reasons, a cut-off, fairness and back-tests."""
