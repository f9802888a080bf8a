"""Where work runs: the contract that miners are written against, and the engines behind it."""
