import functools
import os
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import matplotlib
import numpy as np
import pandas as pd
import pytest

matplotlib.use("Agg")


class Mirror(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        self.server.requests.append(self.path)

    def copyfile(self, source, output):
        output.write(source.read(self.server.cut_after))


@pytest.fixture(scope="session", autouse=True)
def mirror(tmp_path_factory):
    """Every download of every test goes to this loopback server."""
    folder = tmp_path_factory.mktemp("mirror")
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Mirror, directory=folder))
    server.folder, server.requests, server.cut_after = folder, [], -1
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BINARSITY_MIRROR", f"http://127.0.0.1:{server.server_port}")
        patch.setenv("BINARSITY_CACHE", str(tmp_path_factory.mktemp("downloads")))
        patch.setenv("NO_PROXY", "127.0.0.1")
        yield server
    server.shutdown()


@pytest.fixture
def real_data():
    if not os.environ.get("BINARSITY_DATA"):
        pytest.skip("BINARSITY_DATA is not set")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def customers():
    """A table with every kind of column, and a binary outcome that depends on most."""
    rng, n = np.random.default_rng(1), 1500
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            'in"come': np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(10, 1, n)),
            "o'clock": rng.choice(["it's", 'say "hi"', "x'); DROP TABLE t;--", "é", None], n),
            "member": rng.random(n) < 0.4,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "grade": pd.Categorical.from_codes(rng.integers(-1, 4, n), list("dcba"), ordered=True),
        }
    )
    score = 1.5 * (X["age"] > 50) - X['in"come'].isna() + (X["o'clock"] == "it's") - 1.5
    score += (X["joined"] > "2021-01-01") + 0.3 * X["grade"].cat.codes - 0.7 * X["member"]
    score += 2 * ((X["age"] > 35) & (X["o'clock"] == "é"))
    return X, np.where(rng.logistic(size=n) < score, "left", "stayed")
