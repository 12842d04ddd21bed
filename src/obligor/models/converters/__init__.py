"""Other libraries' fitted estimators as predictors. obligor's own have ``as_predictor``."""
