"""Frequent patterns, by PFP: parallel FP-Growth."""
