import sys

from openenv.core import GenericEnvClient

with GenericEnvClient(sys.argv[1]).sync() as client:
    result = client.reset(env="desk", family="it-only", tier="easy", seed=0)
    print(result.observation["text"])
    while not result.done:
        result = client.step({"tool": "wait", "args": {}})
    print("reward:", result.observation["grade"]["reward"])
