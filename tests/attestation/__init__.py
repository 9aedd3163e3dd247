"""Hardware evidence: real samples, and vendors of our own whose keys last for one run."""
