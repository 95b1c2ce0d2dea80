"""Plug-in rules that turn label probabilities into sparse label sets."""

from .estimators import FPControlClassifier, TopKClassifier
from .metrics import false_negative_risk
from .rules import fp_control, top_k

__all__ = ["FPControlClassifier", "TopKClassifier", "false_negative_risk", "fp_control", "top_k"]
