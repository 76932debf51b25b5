"""Confidence limits and tests."""
