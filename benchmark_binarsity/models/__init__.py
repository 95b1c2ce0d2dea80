"""Binning, the scikit-learn estimators, cross-validation, effect tables and export."""
