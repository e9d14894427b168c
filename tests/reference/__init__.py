"""Slow, obvious twins of the kernels. Nothing here imports hyperjit."""
