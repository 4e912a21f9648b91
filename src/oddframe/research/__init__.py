"""Public data sets, their protocols and the publications' studies."""
