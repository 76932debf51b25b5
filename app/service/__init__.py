"""One plain function for each use case, from bytes or a table to an answer."""
