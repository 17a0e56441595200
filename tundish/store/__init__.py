"""The database: a schema, queries grouped by table, and the two engines beneath them."""
