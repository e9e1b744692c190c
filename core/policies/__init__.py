"""Step 1: what is allowed and what is not, in versions."""
