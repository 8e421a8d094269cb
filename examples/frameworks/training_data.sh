set -e
pagergym eval desk --split train --tier easy --limit 3 --agent oracle --out runs/oracle
pagergym export sft runs/oracle > chat.jsonl
pagergym export sft runs/oracle --format sharegpt > sharegpt.jsonl
pagergym export atif runs/oracle --out trajectories
