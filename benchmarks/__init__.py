"""Guardsmith beside its peers. `make benchmark DATA=<folder>` runs all of it."""
