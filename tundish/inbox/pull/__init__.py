"""A pull. `docs/architecture.md` follows one through these modules."""
