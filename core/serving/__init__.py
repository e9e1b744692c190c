"""Step 6: verdicts from a signed configuration. Needs no database and no PyTorch."""
