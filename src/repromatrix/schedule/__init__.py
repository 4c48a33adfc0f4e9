"""Decides which attempts to make next. No I/O."""
