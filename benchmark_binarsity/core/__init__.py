"""Arrays only: the binned design, losses, proxes, penalties and the duality gap."""
