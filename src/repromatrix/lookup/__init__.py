"""Finds the known bugs that a pasted error, an issue's link or a few words are about."""
