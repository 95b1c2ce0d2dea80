"""Driving Benchopt run by run, to keep what `benchopt run` drops: reasons, and partial results.

The runs, their cache and the parallel backends are Benchopt's own.
"""

import ast
import contextlib
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchopt import runner
from benchopt._generate_runs import generate_run_kwargs
from benchopt.benchmark import Benchmark
from benchopt.parallel_backends import check_parallel_config, parallel_run
from benchopt.utils.run_context import RunContext
from benchopt.utils.terminal_output import TerminalOutput
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from tqdm.auto import tqdm

from ..plugins.base import OTHER_TASK

# Rows, (data set, objective, solver), Benchopt's status, and a reason.
Finished = tuple[list[dict[str, Any]], tuple[str, str, str], str, str]
PROBLEMS = ("failed", "crashed", "interrupted")


@dataclass
class Outcome:
    rows: list[dict[str, Any]] = field(default_factory=list)
    events: list[dict[str, str]] = field(default_factory=list)

    def record(self, key: tuple[Any, Any, Any], status: str, reason: str) -> None:
        about = dict(zip(("dataset", "objective", "solver"), map(str, key), strict=True))
        event = about | {"status": status, "reason": reason.strip().splitlines()[-1]}
        if not reason.startswith(OTHER_TASK) and event not in self.events:
            self.events.append(event)
            tqdm.write(f"{status}: {event['solver']} on {event['dataset']}: {reason.strip()}")

    def has(self, *statuses: str) -> bool:
        return any(event["status"] in statuses for event in self.events)


class _Listener(TerminalOutput):
    """Takes the place of Benchopt's printer while the runs are listed."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__()
        self.outcome, self.verbose = outcome, False

    def skip(self, reason: str = "", objective: bool = False) -> None:
        self.outcome.record((self.dataset, self.objective, "every method"), "skipped", reason)

    def show_status(self, status: str, reason: Any = None, dataset: bool = False, **_: Any) -> None:
        key = (
            (self.dataset, "", "every method")
            if dataset
            else (self.dataset, self.objective, self.solver)
        )
        self.outcome.record(key, "failed", "its plugin file could not be imported")


def _key(run: dict[str, Any]) -> tuple[str, str, str]:
    meta = run["meta"]
    return meta["dataset_name"], meta["objective_name"], meta["solver_name"]


def _cached(benchmark: Benchmark) -> Any:
    return benchmark.cache(runner.run_one_to_cvg, ignore=["force", "terminal", "run_context"])


def _run_one(**run: Any) -> Finished:
    with (
        contextlib.redirect_stderr(io.StringIO()) as errors,
        contextlib.redirect_stdout(io.StringIO()),
    ):
        try:
            return _cached(run["benchmark"])(**run)
        except runner.FailedRun as failure:
            is_error = failure.status == "error"
            return (
                [],
                _key(run),
                "failed",
                errors.getvalue() if is_error else f"it {failure.status}",
            )


def _check_syntax(benchmark: Benchmark, patterns: Any) -> None:
    """Benchopt's own error names no file."""
    named = [patterns] if isinstance(patterns, str) else patterns or []
    for path in [*named, *benchmark.benchmark_dir.glob("solvers/*.py")]:
        if str(path).endswith(".py") and Path(path).is_file():
            ast.parse(Path(path).read_bytes(), path)


def _list_runs(
    benchmark: Benchmark, config: dict[str, Any], outcome: Outcome
) -> list[dict[str, Any]]:
    patterns = config.get("solver")
    _check_syntax(benchmark, patterns)
    listed = generate_run_kwargs(
        benchmark,
        solvers=benchmark.check_solver_patterns(patterns),
        datasets=benchmark.check_dataset_patterns(config.get("dataset")),
        objectives=benchmark.check_objective_filters(config.get("objective")),
        n_repetitions=config.get("n-repetitions", 1),
        max_runs=config.get("max-runs", 100),
        timeout=config.get("timeout"),
        terminal=_Listener(outcome),
        run_context=RunContext(run_output_base=benchmark.get_output_folder() / "runs"),
    )
    runs: dict[Any, dict[str, Any]] = {}
    misfits = {}
    for run in listed:
        solver, key = run["solver"], _key(run)
        if getattr(solver, "task", run["objective"].task) != run["objective"].task:
            misfits[key[2]] = key, f"it solves the {solver.task} task"
            continue
        first = runs.setdefault((*key, run["meta"]["idx_rep"]), run | {"terminal": None})
        if first["solver"]._module_filename != solver._module_filename:
            raise ValueError(f"Two solvers are named {solver.name!r}: change one's `name`.")
    for name in sorted(misfits.keys() - {key[2] for key in runs}) if patterns else ():
        outcome.record(misfits[name][0], "skipped", misfits[name][1])
    return list(runs.values())


def _one_at_a_time(runs: list[dict[str, Any]], progress: Any) -> Iterator[Finished]:
    """In a worker process, so that a solver that crashes takes only its own run with it."""
    pool = ProcessPoolExecutor(1)
    try:
        for run in runs:
            progress.set_postfix_str("{2} on {0}".format(*_key(run))[:60])
            try:
                yield pool.submit(_run_one, **run).result()
            except BrokenProcessPool:
                yield [], _key(run), "crashed", "its process died: a fault, or too little memory"
                pool = ProcessPoolExecutor(1)
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()


def run_benchmark(
    folder: Path, config: dict[str, Any], parallel: Any, n_jobs: int | None
) -> Outcome:
    benchmark, outcome = Benchmark(folder, seed=config.get("seed", 0)), Outcome()
    runs, cached = _list_runs(benchmark, config, outcome), _cached(benchmark)
    is_done = [cached.check_call_in_cache(**run) for run in runs]
    done, pending = (
        [r for r, d in zip(runs, is_done, strict=True) if d == want] for want in (True, False)
    )
    if done:
        tqdm.write(f"{len(done)} of {len(runs)} runs were already finished.")

    def collect(
        rows: list[dict[str, Any]], key: tuple[str, str, str], status: str, reason: str
    ) -> None:
        outcome.rows += rows
        if status in ("skip", *PROBLEMS):
            outcome.record(
                key, "skipped" if status == "skip" else status, reason or "no reason given"
            )

    for run in done:
        collect(*cached(**run))
    with tqdm(total=len(runs), initial=len(done), unit="run", mininterval=1) as progress:
        if parallel is None and n_jobs is None:
            results = _one_at_a_time(pending, progress)
        else:
            backend = check_parallel_config(parallel, n_jobs)
            results = (result[:4] for result in parallel_run(benchmark, _run_one, pending, backend))
        try:
            for result in results:
                collect(*result)
                progress.update()
        except (KeyboardInterrupt, Exception) as error:
            is_ctrl_c = isinstance(error, KeyboardInterrupt)
            cause = "Ctrl-C" if is_ctrl_c else " ".join(repr(error).split())[:300]
            reason = f"{cause}. Run the same command again to resume."
            key = ("the rest", "", f"{len(runs) - progress.n} runs")
            outcome.record(key, "interrupted" if is_ctrl_c else "crashed", reason)
    return outcome
