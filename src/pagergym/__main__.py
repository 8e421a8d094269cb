"""`python -m pagergym`."""

from pagergym.cli.main import main

main()
