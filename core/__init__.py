"""The product: a subpackage for each step from a policy to a verdict."""
