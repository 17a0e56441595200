"""What feeds the inbox."""
