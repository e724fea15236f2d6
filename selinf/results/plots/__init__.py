"""Plots of results, draws and analyses. Each returns its axes, in the user's matplotlib style."""
