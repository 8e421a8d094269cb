"""The rollout collector and the trainers."""
