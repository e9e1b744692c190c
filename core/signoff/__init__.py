"""Step 5: approving a point, which makes it live."""
