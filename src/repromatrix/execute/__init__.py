"""Turns jobs into attempts: installs, queues and runs them. It decides nothing."""
