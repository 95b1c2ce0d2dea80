"""A two-class model as whole points, with its weights of evidence and the reasons for a score."""
