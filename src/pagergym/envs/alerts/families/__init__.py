"""One file for each family of the alerts environment."""
