"""The saved model: its file, scoring, exports and the service."""
