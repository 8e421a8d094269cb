# Teach a 135M model the drill's action format, and nothing about which remedy is right.
model: HuggingFaceTB/SmolLM2-135M-Instruct
data: runs/drill/random.jsonl
out: runs/drill/sft
tool_calls: bare  # no tool schema in the prompt: the transcripts teach the one tool
lora_rank: 8
lora_layers: 12
steps: 18
batch: 6
micro_batch: 6
learning_rate: 0.0015
momentum: 0.3  # more would overshoot, and leave one remedy too rare for RL to find
