from pagergym.adapters.pettingzoo import PagergymParallelEnv

env = PagergymParallelEnv("desk/broken-ci/easy", roles=["it", "manager"])
observations, infos = env.reset(seed=0)
while env.agents:
    actions = dict.fromkeys(env.agents, '{"tool": "wait", "args": {}}')
    observations, rewards, terminations, truncations, infos = env.step(actions)
print("reward:", rewards["it"])
