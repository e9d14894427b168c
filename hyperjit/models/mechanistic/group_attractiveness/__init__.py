"""Agents that walk about, and stop for attractive groups."""
