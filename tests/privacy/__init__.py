"""Differential privacy: the noise, the thresholds and the budgets."""
