"""The runner, the ledger, statistics and the audit."""
