"""Decides where each job runs, so that analysts' work never holds up a loan decision."""
