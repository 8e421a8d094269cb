# Teach a 135M model the commands of incident's drill, and nothing about which name is right.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data: runs/live/random.jsonl
out: runs/live/sft
tool_calls: bare  # no tool schema in the prompt: the transcripts teach the one tool
lora_rank: 8
lora_layers: 16
steps: 30
batch: 4
micro_batch: 4
learning_rate: 0.001
momentum: 0.5
