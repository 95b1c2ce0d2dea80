"""Random typed tables, written in each style and read back: equal or refused, never different."""

import csv

import arff
import numpy as np
import pandas as pd
import pytest

from benchmark_binarsity.data import read_table

WORDS = [
    ["Na", "Cl", "Fe"], ["AA", "Aa", "aa"], ["Ay, Est", "a;b", "p|q", "Orléans"],
    ["NA", "EU", "AS"], ['5" pipe', "it's", "two\nlines"],
    ["01234", "75001", "00042"], ["average", "good", "none"],
    ["New York", "Total Recall", "# 1 fan"], ["kg", "m", "cm"],
]  # fmt: skip
TEXT_STYLES = {
    "commas": {},
    "quoted": {"quoting": csv.QUOTE_ALL, "lineterminator": "\r\n"},
    "continental": {
        "sep": ";",
        "decimal": ",",
        "date_format": "%d.%m.%Y %H:%M",
        "encoding": "cp1252",
    },
    "american": {"date_format": "%m/%d/%Y %I:%M %p", "encoding": "utf-8-sig"},
    "tabs": {"sep": "\t", "encoding": "utf-16", "date_format": "%d %b %Y %H:%M"},
    "bars": {"sep": "|", "date_format": "%Y-%m-%dT%H:%M:%SZ"},
}


def random_column(rng, n_rows):
    minutes = pd.to_timedelta(rng.integers(0, 10**6, n_rows), "min")
    makers = [
        lambda: rng.standard_normal(n_rows) * 10.0 ** rng.integers(-8, 8),
        lambda: rng.uniform(1, 9, n_rows).round(3),
        lambda: rng.poisson(0.7, n_rows).astype(float),
        lambda: rng.integers(1990, 2030, n_rows).astype(float),
        lambda: (pd.Timestamp("2020-01-01") + minutes).as_unit("us"),
        lambda: pd.array(rng.random(n_rows) < 0.5),
        lambda: rng.permutation(np.resize(WORDS[rng.integers(len(WORDS))], n_rows)),
        lambda: rng.permutation(np.resize(WORDS[rng.integers(len(WORDS))], n_rows)),
    ]
    column = pd.Series(makers[rng.integers(len(makers))]())
    is_text = column.dtype.kind in "OT"
    is_missing = rng.random(n_rows) < rng.choice([0, 0.2])
    # A word that is left out could leave the others meaning something else.
    return column.mask(is_missing & (column.duplicated() if is_text else column.index > 0))


def write_arff(frame, path):
    cells = frame.astype(object).where(frame.notna(), None)
    attributes = [(name, "NUMERIC" if frame[name].dtype == float else "STRING") for name in frame]
    text = arff.dumps({"relation": "r", "attributes": attributes, "data": cells.values.tolist()})
    for name in frame.select_dtypes("datetime"):
        text = text.replace(f"{name} STRING", f'{name} DATE "yyyy-MM-dd HH:mm:ss"')
    path.write_text(text, "utf-8")


def write(frame, style, folder):
    path = folder / f"t.{'csv' if style in TEXT_STYLES else style}"
    if style in TEXT_STYLES:
        frame.to_csv(path, index=False, **TEXT_STYLES[style])
    elif style == "xlsx":
        frame.to_excel(path, index=False)
    elif style == "parquet":
        frame.to_parquet(path)
    else:
        write_arff(frame, path)
    return path


@pytest.mark.parametrize("style", [*TEXT_STYLES, "xlsx", "parquet", "arff"])
def test_a_table_comes_back_equal_or_is_refused(style, tmp_path):
    n_tables, n_refused = 60, 0
    for seed in range(n_tables):
        rng = np.random.default_rng(seed)
        n_rows = rng.choice([4, 7, 30])
        frame = pd.DataFrame(
            {f"c{k}": random_column(rng, n_rows) for k in range(rng.integers(2, 6))}
        )
        if style == "arff":  # it has no flags
            frame = frame.astype(dict.fromkeys(frame.select_dtypes("boolean"), float))
        frame = frame.dropna(how="all").reset_index(drop=True)
        try:
            found = read_table(write(frame, style, tmp_path))
        except ValueError as error:
            assert "option" in str(error) or "categorical" in str(error), seed
            n_refused += 1
            continue
        expected, found = (each.astype(object).where(each.notna(), None) for each in (frame, found))
        pd.testing.assert_frame_equal(found, expected, rtol=1e-14, atol=0, obj=f"seed {seed}")
    assert n_refused < n_tables / 4
