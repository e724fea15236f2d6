"""Puts selections, targets and weights together into results."""
