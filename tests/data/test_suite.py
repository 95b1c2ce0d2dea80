import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openml_replies
import pandas as pd
import pytest
import yaml
from commands import PREDICTION, ROOT, binarsity, latest_results
from sklearn.datasets import _openml

from benchmark_binarsity.data.dataset import Unavailable
from benchmark_binarsity.data.suite import DEVELOPMENT_SETS, N_SPLITS, SUITE, _as_data, load_suite


@pytest.fixture
def frame(rng):
    """Made-up rows, under the name of a set with several classes."""
    size = rng.integers(0, 90, 240)
    shape = rng.choice(["coil", "flat sheet", None], 240)
    classes = np.array(["U", "2", "3"])[size // 30]
    levels = {"shape": shape, "flag": rng.choice(["0", "1"], 240), "classes": classes}
    return pd.DataFrame(levels).astype("category").assign(size=1.0 * size)[["size", *levels]]


@pytest.fixture
def openml(mirror, monkeypatch, tmp_path, frame):
    """A loopback server in OpenML's place. It has one set, and `publish` gives it more."""
    monkeypatch.delenv("BINARSITY_DATA", raising=False)
    monkeypatch.setenv("BINARSITY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(_openml.time, "sleep", lambda seconds: None)
    address = os.environ["BINARSITY_MIRROR"]
    for name in ("INFO", "FEATURES", "QUALITIES"):
        url = getattr(_openml, f"_DATA_{name}").replace("https://www.openml.org", address)
        monkeypatch.setattr(_openml, f"_DATA_{name}", url)
    published = []

    def publish(name, table):
        openml_replies.publish(mirror.folder, address, SUITE[name][0], table)
        published.append(SUITE[name][0])

    publish("anneal", frame)
    yield SimpleNamespace(folder=mirror.folder, requests=mirror.requests, publish=publish)
    for number in published:
        for path in list(mirror.folder.rglob(f"{number}*")):
            path.unlink()


def lay(folder, **frames):
    (folder / "suite").mkdir()
    for name, frame in frames.items():
        frame.to_parquet(folder / "suite" / f"{name}.parquet")


def test_a_download_equals_a_local_copy_and_is_made_once(openml, frame, tmp_path, monkeypatch):
    fetched = load_suite("anneal")
    n_requests = len(openml.requests)
    load_suite("anneal")
    assert len(openml.requests) == n_requests
    lay(tmp_path, anneal=frame)
    monkeypatch.setenv("BINARSITY_DATA", str(tmp_path))
    assert fetched.checksum() == load_suite("anneal").checksum()
    assert (fetched.classes, fetched.by_log_loss) == (("2", "3", "U"), True)


@pytest.fixture
def local_suite(real_data):
    return Path(os.environ["BINARSITY_DATA"], "suite")


def test_all_40_sets_load_from_openmls_format(local_suite, openml):
    """On 100 rows of each, or with BINARSITY_WHOLE_SUITE set, on all the rows."""
    config = yaml.safe_load((ROOT / "configs" / "suite.yml").read_text())
    names = config["dataset"][0]["suite"]["set"]
    assert len(names) == 40
    for name in names:
        table = pd.read_parquet(local_suite / f"{name}.parquet")
        if "BINARSITY_WHOLE_SUITE" not in os.environ:
            table = table.sample(100, random_state=0)
        openml.publish(name, table)
        fetched = load_suite(name)
        local = _as_data(table.iloc[:, :-1], table.iloc[:, -1], SUITE[name][1])
        assert list(fetched.X) == list(local.X), name
        assert (fetched.y == local.y).all(), name
        for column, values in local.X.items():
            found = fetched.X[column]
            assert (found.dtype == "category") == (values.dtype == "category"), (name, column)
            as_type = (
                str if values.dtype == "category" else float if values.dtype.kind != "M" else str
            )
            assert found.astype(as_type).equals(values.astype(as_type)), (name, column)


def test_a_set_that_cannot_be_had_says_why(openml):
    with pytest.raises(Unavailable, match=r"splice.parquet is not in .* 46958\) failed: .*404"):
        load_suite("splice")
    (openml.folder / "46906.arff").write_text("<html>Down for maintenance</html>")
    with pytest.raises(Unavailable, match="md5"):
        load_suite("anneal")


def test_the_splits_are_repeated_threefold_cross_validation(frame, tmp_path, monkeypatch):
    lay(tmp_path, anneal=frame, splice=pd.concat([frame] * 11))
    monkeypatch.setenv("BINARSITY_DATA", str(tmp_path))
    counts = [load_suite(n, 200, s).n_splits for n in ("anneal", "splice") for s in N_SPLITS]
    assert counts == [3, 15, 30, 1, 6, 9]
    data = load_suite("anneal")
    splits = [[set(side.X.index) for side in data.split(k)] for k in range(6)]
    assert all(not train & test and len(train | test) == 240 for train, test in splits)
    for repeat in (splits[:3], splits[3:]):
        assert sorted(row for _, test in repeat for row in test) == list(range(240))
    assert splits[0] != splits[3]


def test_dates_stored_as_levels_are_read_as_dates(frame, tmp_path, monkeypatch):
    days = pd.date_range("2013-05-30", periods=240)
    lay(tmp_path, anneal=frame.assign(size=pd.Categorical(days.strftime("%Y-%m-%d"))))
    monkeypatch.setenv("BINARSITY_DATA", str(tmp_path))
    X = load_suite("anneal").X
    assert (X["size"] == days).all()
    assert X["shape"].dtype == "category"


def test_a_run_makes_each_sets_own_splits_and_ranks_the_methods(frame, tmp_path):
    large = pd.concat([frame] * 11).assign(classes=lambda rows: rows["size"] ** 0.5)
    lay(tmp_path, anneal=frame, houses=large)
    options = "-d", "suite[set=[anneal,houses]]", "-o", PREDICTION, "-s", "lasso", "-s", "binarsity"
    environment = os.environ | {"BINARSITY_DATA": str(tmp_path)}
    output = binarsity("run", *options, cwd=tmp_path, env=environment)
    assert "ranks first over 2 sets" in output
    assert "Log loss" in output
    rows = latest_results(tmp_path / "binarsity-run").query("solver_name == 'binarsity'")
    assert rows.groupby("p_dataset_set").size().to_dict() == {"anneal": 3, "houses": 1}


def test_the_quick_config_has_the_same_sets_and_every_other_one_is_for_development():
    suite, quick = (
        yaml.safe_load((ROOT / "configs" / f"{name}.yml").read_text())["dataset"][0]["suite"]
        for name in ("suite", "suite-quick")
    )
    assert suite == quick | {"splits": "enough"}
    assert set(suite["set"][::2]) == DEVELOPMENT_SETS


def test_the_rivals_config_has_every_method_and_lacks_two_sets():
    suite, rivals = (
        yaml.safe_load((ROOT / "configs" / f"{name}.yml").read_text())
        for name in ("suite", "suite-rivals")
    )
    for name in ("Amazon_employee_access", "MIC"):
        suite["dataset"][0]["suite"]["set"].remove(name)
    assert rivals == suite | {"n-repetitions": 1}


def test_the_docs_credit_every_set():
    page = (ROOT / "docs" / "data.md").read_text(encoding="utf-8")
    assert len(SUITE) == 51
    for name, (number, _) in SUITE.items():
        assert f"`{name}` | {number} |" in page


def test_the_local_copies_match_their_index(real_data):
    index = pd.read_csv(Path(os.environ["BINARSITY_DATA"], "suite", "index.csv"))
    for entry in index.itertuples():
        data = load_suite(entry.name)
        assert SUITE[entry.name] == (entry.openml_dataset_id, entry.kind)
        assert data.X.shape == (entry.rows, entry.features)
        assert (data.n_classes == 2) == (entry.kind == "binary")
