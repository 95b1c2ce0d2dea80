"""Models whose effects have a smooth part beside their steps."""
