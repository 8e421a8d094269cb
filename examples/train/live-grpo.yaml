model: runs/live/sft
tasks: [incident/disk-full/drill, incident/poison-message/drill, incident/unit-disabled/drill]
out: runs/live/grpo
options:
  max_steps: 2  # one look and one fix
curriculum: false
steps: 12
groups: 6
group_size: 6
jobs: 36
micro_batch: 36  # the whole batch, so that what a group shares is read once
max_tokens: 26
learning_rate: 0.0003
momentum: 0.5
kl_coef: 0
reward_floor: 0  # or a command that does nothing beats a wrong guess, and the model stops trying
save_every: 2
