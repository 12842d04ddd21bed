"""A saved model, or anyone's scores, against newer loans."""
