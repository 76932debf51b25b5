"""The shapes of requests, responses and the model document."""
