"""A saved model against a tape of open loans: their expected credit loss."""
