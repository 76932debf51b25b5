"""The HTTP layer: routes, decoding, encoding and problem responses."""
