"""Step 2: an LLM writes examples and a judge gives its opinion of each."""
