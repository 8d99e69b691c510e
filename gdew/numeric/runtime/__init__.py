"""Helpers that are copied, as far as they are needed, into generated modules.

Nothing imports them. They are files of their own so that the linter and the type checker see them.
Each keeps to 88 columns, or is broken by a trailing comma, so that it is formatted at any width.
"""
