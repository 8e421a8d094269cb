# Teach a tool-calling model the habits of the scripted oracle. This has not been run on a GPU.
model: Qwen/Qwen3-4B-Instruct-2507
data: runs/patch/oracle.jsonl
out: runs/patch/sft
load_in_4bit: true
max_length: 24576
steps: 40
batch: 8
learning_rate: 0.0001
