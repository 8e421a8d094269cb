"""`pagergym serve`: episodes over OpenEnv's protocol. It needs no OpenEnv to be installed."""
