"""Two classes, and a chosen number of edges of each size and composition."""
