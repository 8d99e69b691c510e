"""Helpers that are copied, as far as they are needed, into generated modules.

Nothing imports them. They are files of their own so that the linter and the type checker see them.
No line is wrapped or over 88 columns, so they are formatted at that width and at this project's.
"""
