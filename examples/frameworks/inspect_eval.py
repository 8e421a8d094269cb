import sys

import inspect_ai

from pagergym.adapters.inspect_ai import pagergym_task

[log] = inspect_ai.eval(pagergym_task("desk/triage", limit=2), model=sys.argv[1])
print("reward:", log.results.scores[0].metrics["mean"].value)
