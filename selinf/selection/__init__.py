"""Queries: a problem, solved on what a randomizer shows of the data."""
