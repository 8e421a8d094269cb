model: runs/drill/sft
tasks: [desk/triage/drill]
out: runs/drill/ppo
options:
  max_steps: 1  # only the first of the two tickets, which costs a fraction of both
steps: 18
episodes: 64
minibatches: 2
jobs: 64
micro_batch: 64
max_tokens: 20
learning_rate: 0.0002
value_learning_rate: 0.0002
momentum: 0.5
kl_coef: 0.25  # keeps all three remedies in play until the model tells the tickets apart
save_every: 3
