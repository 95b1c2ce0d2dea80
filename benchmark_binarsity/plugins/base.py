"""What all the benchmark's plugins share."""

import warnings
from abc import abstractmethod
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchopt import BaseDataset, BaseSolver
from benchopt.stopping_criterion import SingleRunCriterion
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from ..data.dataset import Data, Unavailable
from .fingerprint import files_digest, library_digest

# Starts the reason for a skip that only reflects Benchopt pairing everything with everything.
OTHER_TASK = "for another task"
_LOOK_ALIKES = str.maketrans('<>&"\\', "＜＞＆＂＼")


def inert(text: str) -> str:
    """Text for Benchopt's dashboard, which escapes nothing and uses names as keys."""
    return text.translate(_LOOK_ALIKES)


class Plugin:
    parameters: dict[str, Any]
    name: str
    _parameters: dict[str, Any]
    _always_shown: tuple[str, ...] = ()

    def _files(self) -> list[Path]:
        """Files that the results depend on."""
        return []

    def _get_state(self) -> dict[str, str]:
        # Benchopt's cache key is the pickled plugin, which otherwise holds only its own file.
        return {"library": library_digest(), "files": files_digest(self._files())}

    def __setstate__(self, state: dict[str, str]) -> None:
        pass

    def __repr__(self) -> str:
        """The name, with the parameters that differ from their defaults."""
        shown = [
            f"{key}={value}"
            for key, value in self._parameters.items()
            if key in self._always_shown or [value] != list(self.parameters.get(key, ()))
        ]
        return inert(f"{self.name}[{','.join(shown)}]" if shown else self.name)

    @classmethod
    def get_all_parameter_values(cls, name: str) -> Any:
        return "all"  # tells Benchopt that "all" is a value like any other


class DataPlugin(Plugin, BaseDataset):
    @abstractmethod
    def load(self) -> Data: ...

    def get_data(self) -> dict[str, Any]:
        # An exception here would abort the whole run, and lose the other sets' results.
        try:
            return vars(self.load())
        except (Unavailable, OSError, ValueError) as error:
            return {"unavailable": str(error)}


class TaskSolver(Plugin, BaseSolver):
    task: str
    _result: dict[str, Any]
    sampling_strategy = "callback"
    # An optional peer: the module to import, and the extra that installs it.
    peer: tuple[str, str] | None = None

    def skip(self, task: str, problem: Any) -> tuple[bool, str | None]:
        if task != self.task:
            return True, f"{OTHER_TASK} ({self.task})"
        if self.peer and find_spec(self.peer[0]) is None:
            return (
                True,
                f"{self.name} is not installed: pip install '.[{self.peer[1]}]' in the clone",
            )
        reason = self.why_skip(problem)
        return reason is not None, reason

    def why_skip(self, problem: Any) -> str | None:
        """The reason that this solver does not apply to a problem, if there is one."""
        return None

    def set_objective(self, task: str, problem: Any) -> None:
        self.problem = problem

    def pre_run_hook(self, callback: Any) -> None:
        self._thread_pools = ThreadpoolController()  # slow to build, so it is off the clock

    def run(self, callback: Callable[[], bool]) -> None:
        with self._thread_pools.limit(limits=self.problem.threads):
            self._run(callback)

    @abstractmethod
    def _run(self, callback: Callable[[], bool]) -> None: ...

    def get_result(self) -> dict[str, Any]:
        return self._result


class FittingSolver(TaskSolver):
    """One fit a run. Through a callback, since Benchopt would otherwise cache the fitted model."""

    stopping_criterion = SingleRunCriterion(stop_val=0, strategy="callback")

    @abstractmethod
    def _fit(self, problem: Any, notes: list[str]) -> dict[str, Any]: ...

    def _run(self, callback: Callable[[], bool]) -> None:
        notes: list[str] = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = self._fit(self.problem, notes)
        if n_short := sum(issubclass(w.category, ConvergenceWarning) for w in caught):
            notes.append(f"{n_short} of its fits stopped before converging")
        self._result = result | {"note": "; ".join(notes)}
        callback()
