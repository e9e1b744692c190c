"""Step 3: people decide what each example is."""
