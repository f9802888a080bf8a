"""How data comes in, as picklable splits, and how results go out."""
