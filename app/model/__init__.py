"""The model document, and scoring with it."""
