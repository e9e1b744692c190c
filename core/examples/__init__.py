"""Step 2: examples, and the side of the split that each one is on."""
