"""The folder in which Benchopt runs: a copy of the plugins that the user may edit."""

import hashlib
import json
from pathlib import Path

from ..core.jit import PACKAGE

# A wheel carries the plugins; an editable install leaves them in the checkout.
_INSTALLED = PACKAGE.with_name("benchmark_binarsity_plugins")
SOURCE = _INSTALLED if _INSTALLED.is_dir() else PACKAGE.parent
_PATTERNS = [
    "objective.py", "config.yml", "configs/**/*.yml", "datasets/*.py", "objectives/*.py",
    "plots/*.py", "solvers/*.py",
]  # fmt: skip
_MANIFEST = ".laid.json"


def lay_plugins(folder: Path) -> list[str]:
    """Bring the folder's plugins up to date. Returns those left alone because they were edited."""
    if folder == SOURCE != _INSTALLED:
        return []
    if folder.is_relative_to(PACKAGE.parent if SOURCE == _INSTALLED else PACKAGE):
        raise ValueError(f"{folder} is inside the installed package: choose another folder.")
    manifest = folder / _MANIFEST
    if not manifest.exists():
        foreign = (path for pattern in _PATTERNS for path in folder.glob(pattern))
        if path := next(foreign, None):
            raise ValueError(f"{path} would be taken for a plugin: choose another output folder.")
        folder.mkdir(parents=True, exist_ok=True)
        manifest.write_text("{}")  # so that an interrupted start can resume
    laid = json.loads(manifest.read_text())
    paths = [path for pattern in _PATTERNS for path in SOURCE.glob(pattern)]
    shipped = {path.relative_to(SOURCE).as_posix(): path.read_bytes() for path in paths}
    edited = []
    for name in sorted({*laid, *shipped}):
        target, content = folder / name, shipped.get(name)
        present = target.read_bytes() if target.exists() else None
        if present not in (None, content) and _digest(present) != laid.get(name):
            edited.append(name)
        elif content is None:
            target.unlink(missing_ok=True)
            del laid[name]
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            if present != content:
                target.write_bytes(content)
            laid[name] = _digest(content)
    manifest.write_text(json.dumps(laid, indent=1))
    return edited


def _digest(content: bytes | None) -> str:
    return hashlib.sha256(content or b"").hexdigest()
