"""The use cases, and the runner that decides where they run."""
