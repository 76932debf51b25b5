"""Settling each feature's bins, levels and groups from the training rows."""
