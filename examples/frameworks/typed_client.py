import sys

from pagergym import Action
from pagergym.adapters.client import Client

with Client(sys.argv[1]).make("desk/broken-ci/easy/train/0", roles=["it", "manager"]) as episode:
    episode.reset_multi()
    while not episode.done:
        episode.step_multi({role: Action(tool="wait") for role in episode.roles})
    print("reward:", episode.grade.reward)
