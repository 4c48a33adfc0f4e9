"""From a bug report to a draft case. Nothing that is read here is ever run."""
