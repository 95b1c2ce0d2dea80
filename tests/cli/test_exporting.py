"""`binarsity export` writes source that gives the saved model's scores."""

import runpy
import shutil
import sqlite3

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from commands import ROOT
from numpy.testing import assert_allclose

from benchmark_binarsity import BinarsityClassifier
from benchmark_binarsity.cli import main
from benchmark_binarsity.cli.exporting import export
from benchmark_binarsity.models.fitted.sql import DIALECTS

X = pd.DataFrame({"âge": range(90), "town": ["漢\r\n", "b'"] * 45})
LABELS = np.array(['a"; --', "b", "c"])[(X["âge"] > 40) + 1 * (X["town"] == "b'")]


def run(*arguments, status=0):
    result = CliRunner(charset="ascii").invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result.stderr if status else result.stdout_bytes.decode()


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (model := BinarsityClassifier().fit(X, LABELS)).save("model.json")
    return model


def test_the_file_and_standard_output_get_the_same_module(model, tmp_path):
    printed = run("export", "model.json", "--to", "python")
    assert run("export", "model.json", "--to", "python", "--output", "m.py") == "Wrote m.py\n"
    assert printed == (tmp_path / "m.py").read_bytes().decode() == model.to_python()


@pytest.mark.parametrize("language", ["sql", "sqlite"])
@pytest.mark.parametrize("y", [LABELS, LABELS == "c"])
def test_the_sql_goes_between_select_and_from(model, language, y):
    model.fit(X, y).save("model.json")
    X.to_sql("people", database := sqlite3.connect(":memory:"))
    sql = run("export", "model.json", "--to", language, "--table", "people")
    scores = pd.read_sql(f"SELECT {sql} FROM people", database)
    database.close()
    assert '"people"."âge"' in sql
    assert_allclose(scores.squeeze(), model.decision_function(X), atol=1e-12)
    if len(model.classes_) > 2:
        assert list(scores) == [f"score_{label}" for label in model.classes_]


def test_every_dialect_is_offered():
    assert set(export.params[1].type.choices) == {"python", "sql", *DIALECTS}


def test_a_column_shows_the_unit_that_its_file_had(model, tmp_path):
    lines = [f"{k}%,{3 * (k > 20) + k % 2}.5" for k in range(40)]
    (tmp_path / "rates.csv").write_text("\n".join(["rate,y", *lines]))
    run("fit", "rates.csv", "--target", "y", "--folds", "2", "--no-intervals", "--output", "r.json")
    run("export", "r.json", "--to", "python", "--output", "r.py")
    module = runpy.run_path("r.py")
    assert module["COLUMNS"] == {"rate": {"kind": "number", "unit": "%"}}
    assert module["score"]({"rate": 30}) > module["score"]({"rate": 0.3}) + 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model.json --to python --output model.json", "must end in .py"),
        ("saved.py --to python --output saved.py", "is also an input"),
        ("model.json --to duckdb --output m.py", "must end in .sql"),
        ("model.json --to python --output absent/m.py", "folder does not exist"),
        ("model.json --to python --table t", "--table applies only to SQL"),
        ("rule.npz --to python", "a rule for several labels"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(model, tmp_path, arguments, message):
    shutil.copy("model.json", "saved.py")
    shutil.copy(ROOT / "tests/multilabel/rule-version-1.npz", "rule.npz")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in run("export", *arguments.split(), status=1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
