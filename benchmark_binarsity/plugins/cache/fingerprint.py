"""What a result depends on besides its plugin's own file, for Benchopt's cache key."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from ...core.files import checksum
from .imports import PACKAGE, imported_files

REQUIRED = [
    "benchmark_binarsity", "benchopt", "numpy", "scipy", "numba", "pandas", "scikit-learn",
    "lightgbm", "pygam", "glum",
]  # fmt: skip
# The optional peers' distributions, by the module that each provides.
PEERS = {
    "interpret": "interpret-core",
    "napkinxc": "napkinxc",
    "tick": "tick",
    "catboost": "catboost",
    "t_boost": "t-boost",
    "fastsparsegams": "fastsparsegams",
    "sksurv": "scikit-survival",
}
# The prediction task imports this module for every method, but uses it only on our models. So it
# counts only for the solvers that import the fitted model.
SHAPES = PACKAGE / "report" / "shapes.py"
FITTED_MODEL = PACKAGE / "models" / "fitted" / "model.py"


@cache
def versions() -> str:
    return _listed([*REQUIRED, *PEERS.values()])


@cache
def peer_version(module: str) -> str:
    return _listed([PEERS.get(module, module)])


@cache
def code_digest(*plugin_files: Path) -> str:
    """The sources that these files import, directly or not, and the required packages' versions.

    It is found once in a process, as the modules themselves are loaded once.
    """
    sources = imported_files(plugin_files, stop_at=SHAPES) - {SHAPES}
    if FITTED_MODEL in sources:
        sources |= imported_files([SHAPES])
    return files_digest(sources - set(plugin_files)) + _listed(REQUIRED)


def _listed(names: list[str]) -> str:
    found = []
    for name in names:
        with suppress(metadata.PackageNotFoundError):
            found.append(f"{name} {metadata.version(name)}")
    return ", ".join(found)


def files_digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(paths):
        status = path.stat()
        digest.update(_content_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return digest.hexdigest()


@cache
def _content_digest(path: Path, *unchanged_since: int) -> bytes:
    return bytes.fromhex(checksum(path))
