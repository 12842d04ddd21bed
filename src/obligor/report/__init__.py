"""From results to tables, charts and HTML. Nothing is computed here."""
