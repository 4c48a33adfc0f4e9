"""What the outcomes add up to: timelines, verdicts, constraints, upgrades and news. No I/O."""
