"""The tables of TabArena v0.1 (Erickson et al., arXiv 2506.16791). See docs/data.md."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml

from ..core.checks import check_choice
from .dataset import Data, Kind, Unavailable
from .sources import download_folder, local_path

# The number of splits of a table with fewer than so many rows. Three splits test each row once.
# A split's noise falls as the root of its test rows, so "enough" gives small tables more of them.
# "all" makes as many splits as TabArena does, but not the same ones.
N_SPLITS: dict[str, dict[float, int]] = {
    "few": {2500: 3, np.inf: 1},
    "enough": {1000: 15, 2500: 9, 7500: 6, np.inf: 3},
    "all": {2500: 30, np.inf: 9},
}
# Binarsity's defaults were tuned on these: every other set of the `suite` config.
DEVELOPMENT_SETS = frozenset({
    "airfoil_self_noise", "anneal", "bank-marketing", "blood-transfusion-service-center",
    "coil2000_insurance_policies", "credit-g", "customer_satisfaction_in_airline", "Diabetes130US",
    "E-CommereShippingData", "Food_Delivery_Time", "healthcare_insurance_expenses", "houses",
    "in_vehicle_coupon_recommendation", "jm1", "maternal_health_risk", "online_shoppers_intention",
    "polish_companies_bankruptcy", "QSAR_fish_toxicity", "splice", "website_phishing",
})  # fmt: skip

# Each set's id on OpenML, and its kind of target.
SUITE: dict[str, tuple[int, Kind]] = {
    "airfoil_self_noise": (46904, "regression"),
    "Amazon_employee_access": (46905, "binary"),
    "anneal": (46906, "multiclass"),
    "Another-Dataset-on-used-Fiat-500": (46907, "regression"),
    "APSFailure": (46908, "binary"),
    "bank-marketing": (46910, "binary"),
    "Bank_Customer_Churn": (46911, "binary"),
    "Bioresponse": (46912, "binary"),
    "blood-transfusion-service-center": (46913, "binary"),
    "churn": (46915, "binary"),
    "coil2000_insurance_policies": (46916, "binary"),
    "concrete_compressive_strength": (46917, "regression"),
    "credit-g": (46918, "binary"),
    "credit_card_clients_default": (46919, "binary"),
    "customer_satisfaction_in_airline": (46920, "binary"),
    "diabetes": (46921, "binary"),
    "Diabetes130US": (46922, "binary"),
    "diamonds": (46923, "regression"),
    "E-CommereShippingData": (46924, "binary"),
    "Fitness_Club": (46927, "binary"),
    "Food_Delivery_Time": (46928, "regression"),
    "GiveMeSomeCredit": (46929, "binary"),
    "hazelnut-spread-contaminant-detection": (46930, "binary"),
    "healthcare_insurance_expenses": (46931, "regression"),
    "heloc": (46932, "binary"),
    "hiva_agnostic": (46933, "multiclass"),
    "houses": (46934, "regression"),
    "HR_Analytics_Job_Change_of_Data_Scientists": (46935, "binary"),
    "in_vehicle_coupon_recommendation": (46937, "binary"),
    "Is-this-a-good-customer": (46938, "binary"),
    "jm1": (46979, "binary"),
    "kddcup09_appetency": (46939, "binary"),
    "Marketing_Campaign": (46940, "binary"),
    "maternal_health_risk": (46941, "multiclass"),
    "miami_housing": (46942, "regression"),
    "MIC": (46980, "multiclass"),
    "NATICUSdroid": (46969, "binary"),
    "online_shoppers_intention": (46947, "binary"),
    "physiochemical_protein": (46949, "regression"),
    "polish_companies_bankruptcy": (46950, "binary"),
    "qsar-biodeg": (46952, "binary"),
    "QSAR-TID-11": (46953, "regression"),
    "QSAR_fish_toxicity": (46954, "regression"),
    "SDSS17": (46955, "multiclass"),
    "seismic-bumps": (46956, "binary"),
    "splice": (46958, "multiclass"),
    "students_dropout_and_academic_success": (46960, "multiclass"),
    "superconductivity": (46961, "regression"),
    "taiwanese_bankruptcy_prediction": (46962, "binary"),
    "website_phishing": (46963, "multiclass"),
    "wine_quality": (46964, "regression"),
}


def local_copy(name: str | None) -> Path | None:
    return local_path(f"suite/{name}.parquet")


def load_suite(name: str, max_rows: int | None = None, splits: str = "few") -> Data:
    check_choice(name, "set", list(SUITE))
    check_choice(splits, "splits", list(N_SPLITS))
    if path := local_copy(name):
        frame = pd.read_parquet(path)
        X, target = frame.iloc[:, :-1], frame.iloc[:, -1]
    else:
        X, target = _fetch(name)
    data = _as_data(X, target, SUITE[name][1])
    n_splits = next(count for rows, count in N_SPLITS[splits].items() if len(data) < rows)
    return replace(data, n_splits=n_splits).limited_to(max_rows)


def _fetch(name: str) -> tuple[pd.DataFrame, pd.Series]:
    number = SUITE[name][0]
    try:
        with warnings.catch_warnings(action="ignore"):  # of retries; the last error is reported
            # The default parser is faster, but under pandas 3.1 it fails on levels such as {0,1}.
            options = {"as_frame": True, "return_X_y": True, "parser": "liac-arff"}
            X, target = fetch_openml(data_id=number, data_home=download_folder(), **options)
    except (OSError, ValueError) as error:
        raise Unavailable(
            f"suite/{name}.parquet is not in BINARSITY_DATA, and its download from OpenML "
            f"(data set {number}) failed: {error}"
        ) from error
    return X, target


def _dates_or_levels(column: pd.Series) -> pd.Series:
    """The suite stores dates as text, and its own pipeline reads them as dates."""
    column = column.astype("category")
    if column.cat.categories.astype(str).str.fullmatch(r"\d{4}-\d\d-\d\d").all():
        return pd.to_datetime(column.astype(object), format="%Y-%m-%d")
    return column


def _as_data(X: pd.DataFrame, target: pd.Series, kind: Kind) -> Data:
    is_text = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    X = X.assign(**{name: _dates_or_levels(X[name]) for name in is_text}).reset_index(drop=True)
    if kind == "regression":
        return Data(X, target.to_numpy(np.float64), kind)
    # Classes are sorted by name, so that a download and a local copy number them alike.
    y, classes = pd.factorize(target.astype(str), sort=True)
    return Data(X, y, kind, classes=tuple(classes), by_log_loss=kind == "multiclass")
