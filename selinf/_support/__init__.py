"""Plumbing that every layer may use: types, checks, compiling, seeds, printing and storage."""
