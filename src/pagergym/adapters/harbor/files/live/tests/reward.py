"""Turn an episode's grade into Harbor's reward."""

import json
import sys
from pathlib import Path

grade = json.loads(Path(sys.argv[1]).read_bytes())
if grade["reward"] is None:
    sys.exit(f"The episode is unscored: {grade['unscored']}")
Path(sys.argv[2]).write_text(json.dumps({"reward": grade["reward"]}))
