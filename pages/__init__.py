"""One module a page. Each draws, and calls core for everything else."""
