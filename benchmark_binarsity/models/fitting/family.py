"""The interface of a model family. docs/contributing.md tells how to add one."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from ..fitted.model import FittedModel
from .folds import Folds
from .paths import Choice
from .rows import Rows
from .training import Binned

# The estimators' `cv_results_`.
SearchResults = dict[str, np.ndarray]


class Family(ABC):
    """A kind of model: how it is fitted at given settings, and how those are chosen."""

    name: ClassVar[str]  # which the fitted model records
    # With interactions="auto", it tries at most this many pairs, and keeps those that gain.
    most_pairs: ClassVar[int] = 20

    def prepare(self, rows: Rows) -> Rows:
        """The rows with the loss that this family fits to them."""
        return rows

    @abstractmethod
    def fit(self, binned: Binned, choice: Choice) -> FittedModel:
        """The certified model at these settings. Those that are None need no tuning."""

    def of_folds(self, binned: Binned, folds: Folds, choice: Choice) -> FittedModel | None:
        """A model that is made of the folds' fits, if one should take the place of `fit`."""
        return None

    def warn_of_shortcomings(self, model: FittedModel, binned: Binned) -> None:  # noqa: B027
        """Called with the model that the user gets, and not with folds or resamples."""

    @abstractmethod
    def search(self, binned: Binned, folds: Folds) -> tuple[Choice, SearchResults]:
        """The settings that cross-validation chooses, and the paths that it walked.

        `binned` holds all the rows. It may set the grid of settings, but never their scores.
        """
