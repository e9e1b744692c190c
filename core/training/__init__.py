"""Step 4: an adapter for each guardrail."""
