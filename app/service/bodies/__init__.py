"""From a request's bytes to its fields and table, and from an answer to the bytes of a reply."""
