"""Eight classifiers on LendingClub loans."""
