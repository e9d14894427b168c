"""What block models of every kind share, and the base of those with one class per node."""
