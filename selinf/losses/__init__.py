"""Smooth losses: least squares, generalized linear models, Cox's, and the precision matrix's."""
