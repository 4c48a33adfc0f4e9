"""What each command does. The command line parses its options, and prints what it returns."""
