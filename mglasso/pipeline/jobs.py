"""Running jobs: one at a time for Snakemake's rules, or a whole plan for the command line."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, Self

from threadpoolctl import threadpool_limits

from mglasso.errors import InputError
from mglasso.limits import free_memory
from mglasso.pipeline import manifests, paths, plan, resources, simulations, steps
from mglasso.pipeline.plan import Job, Plan
from mglasso.sources.download import checksum, without_credentials

logger = logging.getLogger("mglasso")

_STAGES = {
    "fetch_inputs": "Looking up the public files that are needed",
    "load_dataset": "Reading the data",
    "scan_gene_sets": "Testing the gene sets",
    "fit_network": "Fitting the network",
    "test_differences": "Testing for differences",
    "refit_subsamples": "Refitting subsamples (--replications 0 skips this)",
    "draw_networks": "Drawing the figures",
    "write_tables": "Writing the tables",
    "write_report": "Writing the report",
}
_QUIET_SECONDS = 4
_MOST_QUIET_SECONDS = 30
_START_SECONDS = 0.5  # about what a process takes to load the solver, or the libraries that draw
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_FITTING = {"fit_network", "refit_subsamples", "gather_subsamples"}


def collect_garbage_rarely() -> None:
    """Searching the libraries for garbage as they load would be a fifth of a job."""
    gc.set_threshold(100_000)


def run_job(request: dict[str, Any], folder: Path, inputs: Sequence[Path]) -> None:
    """Run one step, and put its files and its manifest into its folder.

    Parameters
    ----------
    request : dict
        From `Plan.request`.
    folder : Path
        The job's results folder.
    inputs : sequence of Path
        The archives that it may read.
    """
    step, settings = request["step"], request["settings"]
    function = getattr(steps, step, None) or getattr(simulations, step)
    facts = {"digest": request["digest"], "settings": without_credentials(settings)}
    with manifests.staged(folder, request["job"], facts) as staging:
        function(steps.Saved(inputs), paths.ResultPaths(staging), **settings, **request["context"])
    # What rested on the job's earlier results goes now, in case the run never gets to replace it.
    if request["keep"]:
        manifests.prune(folder, request["keep"])
        if step in ("load_dataset", "scan_gene_sets"):
            manifests.prune_sets(folder)
        elif step == "write_scan_report":
            ranking, top = (
                paths.Folder(folder).archive("gene_sets"),
                settings["entry"]["scan"]["top"],
            )
            manifests.prune_sets(folder, plan.top_sets(ranking, top))


def run_plan(jobs: Plan, name: str, out: Path, cores: int) -> None:
    """Run a data set's jobs without Snakemake, and replace the results in `out` once all are done.

    Parameters
    ----------
    jobs : Plan
        A plan that holds the data set.
    name : str
        The data set's name in it.
    out : Path
        The results folder.
    cores : int
        How many processes may work at once.
    """
    *first, last = jobs.jobs(name).values()
    names = [file for job in (*first, last) for file in job.writes]
    # The workers come last, so that they have ended before anything is moved or removed.
    with (
        manifests.staged_run(out, names) as staging,
        _Workers(jobs, staging, name, cores) as workers,
    ):
        sets = []
        if "scan" in jobs.datasets[name]:
            workers.run(first)
            sets = jobs.top_sets(name, staging)
            first = [job for folder in sets for job in jobs.jobs(folder).values()]
        workers.run([*first, last])
        for folder in [name, *sets]:
            kept = [job.name for job in jobs.jobs(folder).values() if not job.part]
            manifests.prune(workers.place(folder), kept)


def validate_results(first: Path, second: Path, out: Path, groups: dict[str, str]) -> None:
    """Check the findings in one finished folder against the data set of another.

    Parameters
    ----------
    first, second, out : Path
        The two results folders, and the folder for the tables. If that is the first, its report
        and its summary show the validation too.
    groups : dict
        Each group's name in the second, where the names differ.
    """
    ours, theirs = paths.ResultPaths(first), paths.ResultPaths(second)
    for file in (ours.dataset, ours.network, theirs.dataset):
        if not file.exists():
            raise InputError(
                f"{file} is missing. Name the folder of a finished analysis, which for a scan is "
                "one of those under sets/."
            )
    if checksum(ours.dataset) == checksum(theirs.dataset):
        raise InputError(f"{first} and {second} hold the same data. Name another cohort's results.")
    if paths.ResultPaths(out).provenance.exists() and not out.samefile(first):
        raise InputError(f"{out} holds another analysis. Give --out a folder of its own.")
    saved = steps.Saved(
        filter(Path.exists, [ours.dataset, ours.network, ours.archive("differences")])
    )
    saved.path["cohort"] = theirs.dataset
    settings = {"validate_in": second.resolve().name, "validate_groups": groups}
    with manifests.locked(out), threadpool_limits(1):
        with manifests.staged(out, "validate_findings", {"settings": settings}) as staging:
            steps.validate_findings(saved, paths.ResultPaths(staging), groups)
        if out.samefile(first) and (report := manifests.read(first, "write_report")):
            report["settings"]["entry"] |= settings
            request = report | {"step": "write_report", "job": "write_report", "context": {}}
            run_job(request | {"keep": None}, first, [*ours.network.parent.glob("*.npz")])


class _Workers:
    """Processes that run jobs as soon as their inputs are there.

    Loading libraries is most of a small run. So the first process loads the solver and takes the
    fits, while the second reads the data, loads the libraries that test and draw, and takes the
    rest. A job goes to another process only once it has waited as long as that one needs to start.
    The main process only waits, so Ctrl-C stops a run at once, even inside compiled code.
    """

    def __init__(self, jobs: Plan, root: Path, name: str, cores: int) -> None:
        self.plan, self.root, self.name, self.cores = jobs, root, name, cores
        self.processes: dict[Any, Any] = {}  # by the connection to each
        self.done: dict[Job, float] = {}  # with the time
        self.announced: set[tuple[str, str]] = set()
        self.last_spoke = time.monotonic()
        self.free_megabytes = free_memory() / 1e6

    def __enter__(self) -> Self:
        import_module("pandas")  # once for all
        self.fitter = self._start()
        self.drawer = self._start() if self.cores > 1 else self.fitter
        if self.cores > 1:
            self.fitter.send(_load_solver)
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        for connection, process in self.processes.items():
            if not failure:
                connection.send(None)
                process.join(timeout=1)
            process.kill()
            process.join()

    def place(self, path: str | Path) -> Path:
        return self.root / Path(path).relative_to(self.name)

    def run(self, jobs: Iterable[Job]) -> None:
        waiting, running = list(jobs), dict[Any, Job]()
        total, started = len(waiting), time.monotonic()
        while waiting or running:
            while choice := self._choose(waiting, running):
                connection, job = choice
                waiting.remove(job)
                running[connection] = job
                self._send(connection, job)
            for connection in wait(list(running), timeout=0.1):
                self._receive(connection)
                self.done[running.pop(connection)] = time.monotonic()
            elapsed = time.monotonic() - started
            patience = min(_QUIET_SECONDS + elapsed / 4, _MOST_QUIET_SECONDS)
            if running and time.monotonic() - self.last_spoke > patience:
                at_work = ", ".join(
                    sorted({job.step.replace("_", " ") for job in running.values()})
                )
                left = len(waiting) + len(running)
                self._say(f"  After {elapsed:.0f} s: {at_work} ({left} of {total} jobs left)")

    def _say(self, text: str) -> None:
        print(text, file=sys.stderr)
        self.last_spoke = time.monotonic()

    def _choose(self, waiting: list[Job], running: dict[Any, Job]) -> tuple[Any, Job] | None:
        """The next job to start, with its process."""
        ready = [job for job in waiting if all(earlier in self.done for earlier in job.after)]
        if len(running) == self.cores:
            return None
        if running:
            spare = self.free_megabytes - sum(map(self._megabytes, running.values()))
            ready = [job for job in ready if self._megabytes(job) <= spare]
        for job in ready:
            if (suited := self.fitter if job.step in _FITTING else self.drawer) not in running:
                return suited, job
        for job in ready:
            if all(time.monotonic() - self.done[other] > _START_SECONDS for other in job.after):
                idle = [connection for connection in self.processes if connection not in running]
                return idle[0] if idle else self._start(), job
        return None

    def _inputs(self, job: Job) -> list[Path]:
        return [self.place(file) for file in job.inputs]

    def _megabytes(self, job: Job) -> float:
        fitted = any(file.name == "network.npz" for file in [*job.inputs, *job.writes])
        return resources.fit_megabytes(None, self._inputs(job)) if fitted else 0

    def _start(self) -> Any:
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        ours, theirs = context.Pipe()
        self.processes[ours] = context.Process(target=_work, args=(theirs,), daemon=True)
        self.processes[ours].start()
        theirs.close()
        return ours

    def _send(self, connection: Any, job: Job) -> None:
        if job.step in _STAGES and (job.folder, job.step) not in self.announced:
            self.announced.add((job.folder, job.step))
            place = "" if job.folder == self.name else f"{Path(job.folder).name}: "
            self._say(place + _STAGES[job.step])
        request = self.plan.request(job) | {"keep": None}
        connection.send((request, self.place(job.folder), self._inputs(job)))
        if job.step == "load_dataset" and self.cores > 1:
            connection.send(_load_graphics)

    def _receive(self, connection: Any) -> None:
        try:
            error = connection.recv()
        except EOFError:
            raise MemoryError("The system ended one of the run's processes.") from None
        if error:
            raise error


def _work(connection: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    logging.basicConfig(format="  %(message)s")
    logger.setLevel(logging.INFO)
    collect_garbage_rarely()
    # More threads would change the last digits. The variables are for libraries not yet loaded.
    threadpool_limits(1)
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    with suppress(EOFError):
        while task := connection.recv():
            if callable(task):
                with suppress(Exception):  # the job that needs it will report any fault
                    task()
                continue
            try:
                run_job(*task)
            except (InputError, OSError, MemoryError) as error:
                connection.send(error)
            except Exception:
                connection.send(RuntimeError(f"This is a bug.\n{traceback.format_exc()}"))
            else:
                connection.send(None)


def _load_solver() -> None:
    from mglasso.estimation.fitting import compile_tuning

    compile_tuning()
    import_module("mglasso.inference.communities")


def _load_graphics() -> None:
    import_module("mglasso.inference.differences")
    import_module("mglasso.presentation.network_figures")


def _end_with_parent() -> None:
    parent: Any = multiprocessing.parent_process()
    parent.join()
    os._exit(1)
