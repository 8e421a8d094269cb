model: runs/drill/sft
tasks: [desk/triage/drill]
out: runs/drill/grpo
options:
  max_steps: 1  # only the first of the two tickets, which costs a fraction of both
steps: 32
groups: 8
group_size: 16
jobs: 128
micro_batch: 128  # the whole batch, so that what a group shares is read once
max_tokens: 20
learning_rate: 0.0002
momentum: 0.5
kl_coef: 0.4  # keeps all three remedies in play until the model tells the tickets apart
save_every: 8
