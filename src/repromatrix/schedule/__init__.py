"""Decides which attempts to make next. Each strategy turns a `RunState` into jobs, with no I/O."""
