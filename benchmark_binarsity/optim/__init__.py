"""The five cores, and the driver that certifies what they return."""
