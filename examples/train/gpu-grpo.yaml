# Train on live outages. This has not been run on a GPU, so the settings are untuned.
model: runs/patch/sft
tasks: [patch]
out: runs/patch/grpo
load_in_4bit: true
max_length: 24576
max_tokens: 1024
steps: 100
groups: 2
group_size: 8
jobs: 8  # each episode in play holds a host, and its share of the GPU's attention cache
learning_rate: 0.00001
save_every: 2
