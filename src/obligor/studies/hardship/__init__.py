"""Default after a hardship plan, with job titles and an SVM."""
