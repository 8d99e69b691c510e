"""The numerical methods for the nodes that state a problem."""
