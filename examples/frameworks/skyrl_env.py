import skyrl_gym

from pagergym.adapters.skyrl import dataset_rows
from pagergym.runs.draws import TaskDraws

draws = TaskDraws("desk/it-only")
[row] = dataset_rows([draws.draw()])
with skyrl_gym.make(row["env_class"], env_config={}, extras=row | {"max_turns": 1}) as env:
    messages, _ = env.init(row["prompt"])
    print("reward:", env.step('{"tool": "wait", "args": {}}')["reward"])
