"""A model as a SQL query. A user's text enters only through `Flavour.string` and `Flavour.name`."""
