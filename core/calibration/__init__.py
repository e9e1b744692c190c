"""Step 5: the thresholds of all guardrails, chosen together."""
