"""The EM driver: one step, iterating and stopping, and starts. It never asks which family."""
