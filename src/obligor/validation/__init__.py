"""Evidence on a model from loans with outcomes: back-tests, fairness and drift."""
