"""A model as a SQL query. Names and levels enter only as sqlglot nodes, never as text."""
