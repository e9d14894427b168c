"""The beta model."""
