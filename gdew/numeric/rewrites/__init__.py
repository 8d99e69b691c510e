"""Rewrites of the index form, for stability and for speed. None knows a rule by name."""
