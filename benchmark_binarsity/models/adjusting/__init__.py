"""Setting effects by hand, refitting around them, and rebalancing."""
