"""Compilation, random streams, threads and shared primitives. Nothing here knows of hypergraphs."""
