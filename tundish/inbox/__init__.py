"""The API's parts, each named for its noun. Only this package opens transactions."""
