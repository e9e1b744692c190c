"""Long work that the workbench hands to a worker."""
