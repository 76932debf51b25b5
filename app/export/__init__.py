"""A model in forms that run without the service."""
