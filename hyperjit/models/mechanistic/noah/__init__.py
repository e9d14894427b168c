"""NoAH: edges that grow from a core node, by the affinities of binary attributes."""
