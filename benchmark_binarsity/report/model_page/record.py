"""What is known of a fit beyond the model that it gave."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from ...data.dataset import Data
from ...models.assessment.records import Review


@dataclass(frozen=True)
class Provenance:
    file_name: str
    command: str
    time: datetime
    data_checksum: str  # these two are the SHA-256 of the files' bytes
    model_checksum: str
    reading_notes: Sequence[str]


@dataclass(frozen=True)
class FitRecord:
    """For an adjusted model, the rows are those that it was last adjusted on."""

    data: Data
    review: Review | None = None  # on held-out rows; an adjusted model has none
    intervals: pd.DataFrame | None = None  # from `effect_intervals`
    weights: np.ndarray | None = None
    offset: np.ndarray | None = None
    aggregation: str | None = None  # as the fit's `Rows` had it
    warnings: Sequence[Warning] = ()  # those that the fit raised
    cut_tests: pd.DataFrame | None = None  # of a small model
    fold_sample: int | None = None  # the rows that a fold trained on, if they were a sample

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.data)) if self.weights is None else self.weights
