"""`binarsity fit`: from a user's file to a saved model and a page of its effects."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import TimeSeriesSplit

from ..core.files import checksum
from ..data.dataset import Data
from ..data.user_file import UserFile, find_column
from ..models.assessment.held_out import held_out_review, with_proportionality
from ..models.base import fitted_model, set_fitted
from ..models.cut_points.table import cut_tests
from ..models.estimators import BinarsityClassifierCV, BinarsityRegressorCV
from ..models.fitted.model import FittedModel
from ..models.intervals.table import effect_intervals
from ..models.survival import BinarsitySurvivalCV
from ..models.training import fit_estimator
from ..report.model_page.cut_wording import cut_lines
from ..report.model_page.record import FitRecord, Provenance
from ..report.review_wording import level_name, score_lines
from .card_options import CardFlags
from .console import say
from .model_outputs import Outputs, check_outputs, write_outputs
from .special_option import code_hints, code_notes, declared_codes

KINDS = {"squared_error": "regression", "poisson": "count", "gamma": "gamma", "tweedie": "tweedie"}


def fit_file(
    user_file: UserFile,
    columns: dict[str, str],
    options: dict[str, Any],
    card_flags: CardFlags,
    outputs: Outputs,
    command: str,
) -> None:
    """`columns` names the columns of weights and offsets. `options` are the model's flags."""
    file = Path(user_file.path)
    check_outputs(outputs, file)
    if loss := options.pop("loss"):
        if user_file.kind not in ("auto", KINDS[loss]):
            raise ValueError(f"--loss {loss} does not suit --kind {user_file.kind}.")
        user_file = replace(user_file, kind=KINDS[loss])
    data, arguments, source = user_file.load_for_fit(columns)
    data_checksum = checksum(file)
    say(f"Read {file.name}:", user_file.notes)
    for name in data.X.select_dtypes("datetime"):
        if source["formats"][name].get("zoned"):  # The model then expects a zone in Python too.
            data.X[name] = data.X[name].dt.tz_localize("UTC")
    special = declared_codes(options.pop("special"), data.X)
    if about_codes := code_notes(special, data.X) + code_hints(special, data.X):
        say("Special codes:", about_codes)
        user_file.notes.extend(about_codes)
    model = _estimator(data, options | {"special_values": special or None})
    if card_flags.are_given or outputs.card:
        source["scorecard"] = _card_settings(card_flags, data, "offset" in columns)
    record = _fit(model, data, arguments, with_intervals=not outputs.no_intervals)
    set_fitted(model, replace(fitted_model(model), source=source))
    provenance = Provenance(
        file.name, command, datetime.now(UTC), data_checksum, "", user_file.notes
    )
    write_outputs(model, record, provenance, outputs, _results(fitted_model(model), record))


def _card_settings(flags: CardFlags, data: Data, has_offset: bool) -> dict[str, Any]:
    """Before the fit, so that a mistake in them costs no time."""
    if data.kind != "binary":
        raise ValueError("A scorecard needs a target of two classes.")
    if has_offset:
        raise ValueError("A scorecard cannot hold --offset. Leave out one or the other.")
    return flags.settings(np.unique(_target(data)).tolist(), {})


def _fit(model: Any, data: Data, arguments: dict[str, Any], with_intervals: bool) -> FitRecord:
    """Fits the estimator, and measures what its page has to say."""
    y, offset, intervals = _target(data), arguments.get("offset"), None
    arguments = arguments | {"exposure": data.exposure, "groups": data.groups}
    with recorded_warnings() as raised:
        held_out = fit_estimator(model, data.X, y, out_of_fold=True, **arguments).out_of_fold
        assert held_out is not None
        if with_intervals:
            say("Computing the effects' intervals. --no-intervals skips them.")
            try:
                intervals = effect_intervals(model, data.X, y, **arguments)
            except ValueError as error:  # The model is still worth saving.
                warnings.warn(f"The effects have no intervals. {error}", stacklevel=1)
        tests = _cut_tests(model, data.X, y, arguments)
    review = held_out_review(model, held_out, data.groups, offset)
    weights, aggregation = arguments.get("sample_weight"), held_out.aggregation
    if data.is_survival:
        review = with_proportionality(review, model, data.X, y, weights, data.groups, aggregation)
    return FitRecord(
        data, review, intervals, weights, offset, aggregation, raised, tests, held_out.sample_size
    )


def _cut_tests(model: Any, X: Any, y: Any, arguments: dict[str, Any]) -> pd.DataFrame | None:
    """Of a small model. Their failure is no reason to lose it, or to doubt its own fit."""
    if fitted_model(model).family != "small":
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", ConvergenceWarning)
            return cut_tests(model, X, y, **arguments)
    except (ValueError, ConvergenceWarning) as error:
        warnings.warn(f"The cuts have no p-values. {error}", stacklevel=1)
        return None


@contextmanager
def recorded_warnings() -> Iterator[list[Warning]]:
    """Keeps each warning that is meant for the user, once. The others go on as they came."""
    raised: list[Warning] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield raised
    for each in {str(each.message): each for each in caught}.values():
        if isinstance(each.message, UserWarning):
            raised.append(each.message)
        else:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)


def _results(model: FittedModel, record: FitRecord) -> list[str]:
    assert record.review is not None  # Only an adjusted model's record has none.
    score = score_lines(model, record.review)[0]
    interval = f"{level_name(record.review)} interval: {score.interval}"
    lines = [
        f"Terms with an effect: {_count_terms(model)}",
        f"{score.name} on held-out rows: {score.model} ({interval})",
    ]
    if record.cut_tests is not None and len(record.cut_tests):
        lines += ["", *cut_lines(model, record.cut_tests), ""]
    return lines


def _count_terms(model: FittedModel) -> int:
    has_effect = np.any([output.effects != 0 for output in model.outputs], axis=0)
    n_features = np.logical_or.reduceat(has_effect, model.binning.starts[:-1]).sum()
    pairs = [pair for output in model.outputs for pair in output.pairs if pair.effects.any()]
    return int(n_features) + len({pair.features for pair in pairs})


def _target(data: Data) -> np.ndarray:
    """The target, with each class under its name in the file."""
    if not data.has_classes:
        return data.y
    names = pd.Series(data.classes)
    are_whole = names.str.fullmatch(r"-?(?:0|[1-9]\d{0,17})").all()
    return (names.astype(int) if are_whole else names.astype(object)).to_numpy()[data.y]


def _estimator(data: Data, options: dict[str, Any]) -> Any:
    def column(name: str) -> str:
        return find_column(data.X, name, "as a feature")

    settings = {name: value for name, value in options.items() if value is not None}
    rising, falling = (
        set(map(column, settings.pop(name))) for name in ("increasing", "decreasing")
    )
    if both := rising & falling:
        raise ValueError(f"{min(both)!r} cannot be both increasing and decreasing.")
    settings["monotonic_cst"] = (
        dict.fromkeys(sorted(rising), 1) | dict.fromkeys(sorted(falling), -1) or None
    )
    if pairs := settings.pop("pair"):
        if settings.get("interactions"):
            raise ValueError("Either name pairs with --pair, or find them with --interactions.")
        settings["interactions"] = [(column(first), column(second)) for first, second in pairs]
    settings["cuts"] = dict(_cuts(text, data.X) for text in settings["cuts"]) or None
    if data.in_time_order:
        settings["cv"] = TimeSeriesSplit(settings["cv"])
    if "power" in settings and data.kind != "tweedie":
        raise ValueError("--power applies only to --loss tweedie.")
    if data.is_survival:
        return BinarsitySurvivalCV(**settings)
    if data.has_classes:
        return BinarsityClassifierCV(**settings)
    return BinarsityRegressorCV(loss=data.family or "squared_error", **settings)


def _cuts(text: str, X: pd.DataFrame) -> tuple[str, list[Any]]:
    name, _, listed = text.rpartition("=")
    if not name:
        raise ValueError(
            f"--cuts takes a column and its cut-points, such as age=25,40, not {text!r}."
        )
    name, points = find_column(X, name, "in --cuts"), [each.strip() for each in listed.split(",")]
    numbers = pd.to_numeric(pd.Series(points), errors="coerce")
    return name, points if numbers.isna().any() else numbers.tolist()
