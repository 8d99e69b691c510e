"""Typed expressions, and reading and printing them as LaTeX."""
