"""The simulator as an environment for reinforcement learning."""
