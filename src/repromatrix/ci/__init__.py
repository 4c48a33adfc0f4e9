"""The steps of the GitHub workflows: what to run tonight, where to keep it, and what to tell."""
