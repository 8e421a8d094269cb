"""Run a submission in jails, and turn what was found into a reward."""
