"""The company, its rules and the rounds of a shift."""
