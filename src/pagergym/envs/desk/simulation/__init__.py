"""The company: its records, its rules and what each role sees of it."""
