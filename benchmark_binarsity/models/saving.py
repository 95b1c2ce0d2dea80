"""An estimator as a file: its class and parameters around its model. See docs/model-format.md."""

import json
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..core.files import replacing
from ..core.losses import Cox, Logistic, Loss, Softmax
from .fitted import storage
from .fitted.model import FittedModel
from .parameters import model_parameters, regression_loss

FORMAT = "benchmark_binarsity.model"
# Each version adds what a reader must not ignore. A model is written in the first that holds it.
VERSIONS = (1, 2, 3, 4)
_PUBLIC_MODULES = (f"{__package__}.estimators", f"{__package__}.survival")
# JSON keys are text, and these parameters' keys need not be.
_MAPPINGS = ("class_weight", "monotonic_cst", "cuts", "special_values")


def save(estimator: Any, model: FittedModel, path: str | PathLike[str]) -> None:
    # Loading runs nothing from the file, so a user's subclass comes back as its public base.
    public = next(cls for cls in type(estimator).__mro__ if cls.__module__ in _PUBLIC_MODULES)
    # The estimator's parameters may have been set anew since the fit.
    as_fitted = vars(estimator) | (model.parameters or {}) | model.loss.estimator_parameters()
    parameters = _as_data({name: as_fitted[name] for name in public().get_params()})
    paths = getattr(estimator, "cv_results_", {})
    content = {
        "format": FORMAT,
        "version": _version(model),
        "estimator": public.__name__,
        "parameters": parameters,
        "named_columns": hasattr(estimator, "feature_names_in_"),
        "cv_results": {name: storage.finite_or_none(values) for name, values in paths.items()},
    }
    text = json.dumps(content | storage.to_json(model), default=_plain, allow_nan=False)
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path}: its folder does not exist.")
    with replacing(target) as draft:
        draft.write_text(text, encoding="utf-8")


def _version(model: FittedModel) -> int:
    if any(feature.special for feature in model.binning.features):
        return 4
    if model.baseline is not None:
        return 3
    loss = model.loss
    return 2 if isinstance(loss, Softmax) or model.needs_offset or not loss.is_canonical else 1


def load(path: str | PathLike[str], classes: dict[str, Any]) -> tuple[Any, FittedModel, Any]:
    """The estimator with its parameters, its model, and its paths."""
    try:
        content = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is truncated or is not JSON: {error}") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f"{path} is not a saved binarsity model.")
    if content.get("version") not in VERSIONS:
        raise ValueError(
            f"{path} has format version {content.get('version')!r}, and this release reads "
            f"versions up to {VERSIONS[-1]}. If the file is newer, upgrade benchmark_binarsity."
        )
    try:
        return _restore(content, classes[content["estimator"]]())
    except KeyError as error:
        raise ValueError(f"{path} is a damaged model file: {error} is absent or unknown") from error
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is a damaged model file: {error}") from error


def _restore(content: dict[str, Any], estimator: Any) -> tuple[Any, FittedModel, Any]:
    for name in estimator.get_params().keys() & content["parameters"].keys():
        value = content["parameters"][name]
        is_mapping = name in _MAPPINGS and isinstance(value, dict)
        setattr(estimator, name, dict(value["items"]) if is_mapping else value)
    if hasattr(estimator, "loss") != ("loss" in content["parameters"]):
        raise ValueError(f"its parameters are not those of a {content['estimator']}")
    if not isinstance(estimator.n_jobs, int | None):  # the one other that predictions depend on
        raise ValueError("n_jobs is not a whole number")
    loss = Cox() if hasattr(estimator, "predict_survival") else _loss_of(vars(estimator))
    model = storage.from_json(content, loss)
    names = [feature.name for feature in model.binning.features]
    estimator.n_features_in_ = len(names)
    if content["named_columns"]:
        estimator.feature_names_in_ = np.array(names, dtype=object)
    paths = {name: np.array(values, float) for name, values in content["cv_results"].items()}
    if "interaction_alphas" in paths:
        paths["interaction_alphas"][0] = np.inf
    return estimator, _with_family(model, vars(estimator), paths), paths


def _with_family(model: FittedModel, parameters: dict[str, Any], paths: Any) -> FittedModel:
    """Only a small model's search has sizes. The first release's `max_jumps` gave a step model."""
    family = "small" if "sizes" in paths else "smooth" if parameters.get("smooth") else "steps"
    return replace(model, family=family, parameters=model_parameters(parameters))


def upgraded_pickle(state: dict[str, Any]) -> dict[str, Any]:
    """An estimator's attributes as this release has them, from those of any release."""
    if "_models" in state:  # the first release held a model as three attributes
        parts = state.pop("_binning"), state.pop("_counts"), tuple(state.pop("_models"))
        alphas = state.get("alpha_", np.nan), state.get("interaction_alpha_", np.inf)
        state["_model"] = FittedModel(*parts, _loss_of(state), state.get("classes_"), *alphas)
    model = state.get("_model")
    if model is None or model.parameters is not None:
        return state
    if vars(model).get("is_joint"):  # the second release had a flag in place of the loss
        model = replace(model, loss=Softmax())
    model = _with_family(model, state, state.get("cv_results_", {}))
    return state | {"_model": model, "binarsity_": model.n_jumps}


def _loss_of(parameters: dict[str, Any]) -> Loss:
    if "loss" not in parameters:
        return Logistic()
    return regression_loss(parameters["loss"], parameters.get("power"))


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset | range):
        return sorted(value)
    if not hasattr(value, "tolist"):
        raise TypeError(f"{value!r} cannot be saved as JSON.")
    return value.tolist()


def _as_data(parameters: dict[str, Any]) -> dict[str, Any]:
    """Splitters, scorers and generators are left out. They affect no prediction."""
    kept = {}
    for name, value in parameters.items():
        value = {"items": list(value.items())} if isinstance(value, dict) else value
        try:
            json.dumps(value, default=_plain, allow_nan=False)
        except (TypeError, ValueError):
            continue
        if name != "cv" or isinstance(value, int):
            kept[name] = value
    return kept
