"""Look-up tables as steps plus a smooth part: the problem, its solver and its strengths."""
