import os
import shutil
import sys

import pytest
from commands import run

from benchmark_binarsity.core.jit import PACKAGE

# The caller and its callee are in different files.
CALL = """
import numpy as np
from benchmark_binarsity.core.losses import fill_derivatives as kernel
total, _ = kernel((2, 0.0), np.zeros(1), np.zeros(1), np.ones(1), np.empty(1, complex))
print(f"loss {total}, compiled {len(kernel.stats.cache_misses)}")
"""


@pytest.mark.slow
def test_kernels_are_cached_and_never_stale(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / PACKAGE.name, ignore=shutil.ignore_patterns("__py*"))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def call():
        return run(sys.executable, "-c", CALL, cwd=tmp_path, env=environment)

    assert "loss 1.0, compiled 1" in call()
    assert "loss 1.0, compiled 0" in call()
    assert not list(copy.rglob("*.nbi")), "nothing is written into the installed package"
    callee = copy / "core" / "elementary.py"
    callee.write_text(callee.read_text().replace("+ 1023", "+ 1024"))
    assert "loss 2.0, compiled 1" in call()


def test_works_with_nowhere_to_cache(tmp_path):
    (tmp_path / "file").touch()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache")}
    assert "loss 1.0" in run(sys.executable, "-c", CALL, cwd=tmp_path, env=environment)


def test_import_loads_no_heavy_peer(tmp_path):
    code = (
        "import sys, benchmark_binarsity.multilabel, benchmark_binarsity.data; print(*sys.modules)"
    )
    loaded = set(run(sys.executable, "-c", code, cwd=tmp_path).split())
    assert "numba" in loaded
    assert not loaded & {"benchopt", "lightgbm", "matplotlib", "plotly"}
