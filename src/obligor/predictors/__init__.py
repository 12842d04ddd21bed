"""The fitted forms that score, explain and are saved. They fit nothing."""
