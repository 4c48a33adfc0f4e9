"""What one attempt means: its outcome and the reason for it. No I/O."""
