"""Further tables about the same loans or borrowers, summarised as at each decision."""
