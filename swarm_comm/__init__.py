"""What robots say, and who hears it."""
