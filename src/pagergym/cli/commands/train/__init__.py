"""Train a model on the environments: SFT, GRPO or PPO."""
