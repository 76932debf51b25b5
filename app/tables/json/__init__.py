"""Tables sent as JSON."""
