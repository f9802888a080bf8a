"""The methods of `Graph`, as a base class for each topic."""
