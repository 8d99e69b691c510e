"""Compiling the nodes that have a direct value to closures."""
