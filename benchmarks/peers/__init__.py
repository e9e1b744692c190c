"""Other ways to build a guardrail, each on the same encoder where it uses one."""
