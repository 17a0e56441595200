"""What a user may set: the config file, and the forms of names, numbers and durations."""
