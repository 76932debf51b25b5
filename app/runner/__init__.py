"""Decides where each job runs, so that long work never holds up urgent work."""
