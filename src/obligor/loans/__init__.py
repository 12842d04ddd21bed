"""A typed table to a loan book: roles, events, lender profiles and targets."""
