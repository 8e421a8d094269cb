"""Source code written from a family: starters, solutions and planted bugs."""
