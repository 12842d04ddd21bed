"""The saved model: its file, scoring, exports, the service and monitoring."""
