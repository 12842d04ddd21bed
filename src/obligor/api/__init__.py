"""The public functions: run a job, render it and write its outputs."""
