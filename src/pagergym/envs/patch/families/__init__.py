"""One file for each family of bugs. Their diffs are in ../files/bugs."""
