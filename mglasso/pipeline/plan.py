"""The order of the steps: which jobs a config asks for, and what each one follows and writes.

The Snakemake rules take their inputs from here, and the command line runs the same jobs itself.
Snakemake imports this module at every start, so it is light.
"""

import hashlib
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

from mglasso.files import load_archive
from mglasso.pipeline import paths
from mglasso.pipeline.project import code_checksum, locate
from mglasso.sources.inputs import download_settings, named_paths

Entry = dict[str, Any]
Study = dict[str, Any]  # the config's `simulations`

ANALYSIS_KEYS = (
    *("fit", "subsampling", "differences", "figures", "matrices", "paper"),
    *("known_interactions", "known_weight", "validate_in", "validate_groups"),
)
_DEFAULT_REPLICATIONS = 100
SET_FOLDER = rf"{paths.SETS}/\d+(?:-\w+)?"
_FILE_KEYS = ("paper", "known_interactions")
_LEAST_BATCH = 50
_MOST_BATCHES = 20
_LOGIN = re.compile(r"://[^/\s\"]*@")
_FILE = paths.ResultPaths()
_table, _figure, _archive = _FILE.table, _FILE.figure, _FILE.archive


@dataclass(frozen=True, eq=False)
class Job:
    """One run of a function of `steps` or `simulations`.

    Parameters
    ----------
    folder, step, part : str
        The folder under results/ that it writes to, the function, and which batch it is, if any.
    settings : dict
        The function's arguments.
    after : sequence of Job
        The jobs whose archives it reads.
    writes : sequence of Path
        Its outputs, relative to its folder.
    context : dict
        Further arguments, which never change a result, such as those to check before the work.
    basis : object
        Whatever else its results depend on, such as the checksums of the user's files.
    """

    folder: str
    step: str
    settings: dict[str, Any]
    after: Sequence["Job"]
    writes: Sequence[Path]
    part: str = ""
    context: dict[str, Any] = field(default_factory=dict)
    basis: Any = None

    @property
    def name(self) -> str:
        return "-".join(filter(None, [self.step, self.part]))

    @property
    def inputs(self) -> list[Path]:
        """The archives of the jobs that it follows, relative to results/."""
        files = [(job.folder, file) for job in self.after for file in job.writes]
        return [folder / file for folder, file in files if file.parts[0] == paths.ARCHIVES]

    @property
    def user_files(self) -> list[Path]:
        """The user's files and folders that it reads."""
        return [path for part in _reads(self.settings | self.context) for path in named_files(part)]

    @cached_property
    def digest(self) -> str:
        """Changes with anything that this job or an earlier one depends on, but a password."""
        earlier = [job.digest for job in self.after]
        facts = json.dumps([self.name, self.settings, self.basis, earlier])
        return hashlib.sha256(_LOGIN.sub("://", facts).encode()).hexdigest()


@dataclass
class Plan:
    """The jobs of a checked config.

    Parameters
    ----------
    datasets, studies : dict
        Each data set's entry and each simulation study's settings, by name.
    downloads : str
        The folder for downloads.
    batch_size : int, optional
        Replications in one job.
    checksums : callable, optional
        Gives the checksums of the user's files that a part of the config names.
    """

    datasets: Mapping[str, Entry]
    studies: Mapping[str, Study] = field(default_factory=dict)
    downloads: str = "downloads"
    batch_size: int | None = None
    checksums: Callable[[Entry], list[str]] = lambda settings: []
    _planned: dict[str, dict[str, Job]] = field(default_factory=dict, init=False)

    def jobs(self, folder: str) -> dict[str, Job]:
        """A folder's jobs by name, each after those that it needs."""
        if folder not in self._planned:
            self._planned[folder] = {job.name: job for job in self._jobs(folder)}
        return self._planned[folder]

    def results(self, folder: str) -> list[Path]:
        """Everything that a user gets in a folder, relative to results/."""
        files = [file for job in self.jobs(folder).values() for file in job.writes]
        return [folder / file for file in files if file.parts[0] != paths.ARCHIVES]

    def top_sets(self, name: str, folder: Path) -> list[str]:
        """The folders of the top sets of the scan that has finished in `folder`."""
        ranking = paths.Folder(folder).archive("gene_sets")
        return [f"{name}/{part}" for part in top_sets(ranking, self.datasets[name]["scan"]["top"])]

    def request(self, job: Job) -> dict[str, Any]:
        """What `jobs.run_job` needs to know."""
        facts = {"step": job.step, "job": job.name, "digest": job.digest, "settings": job.settings}
        return facts | {"context": job.context, "keep": self._unaffected_by(job)}

    def _unaffected_by(self, job: Job) -> list[str] | None:
        """The jobs whose results may stay beside this one's. None spares all, as after a batch."""
        if job.part or job.step == "fetch_inputs":
            return None
        jobs, later = self.jobs(job.folder), {job}
        for other in jobs.values():
            if not later.isdisjoint(other.after):
                later.add(other)
        return [name for name, other in jobs.items() if other is job or other not in later]

    def _jobs(self, folder: str) -> Iterator[Job]:
        if folder in self.studies:
            return self._simulations(folder, self.studies[folder])
        if folder in self.datasets:
            return self._dataset(folder, self.datasets[folder])
        if folder == "demo":
            return self._demo()
        return self._gene_set(folder)

    def _job(
        self, folder: str, step: str, settings: Entry, after: list[Job], *writes: Path, **more: Any
    ) -> Job:
        code = code_checksum(without="" if step.startswith(("draw_", "write_")) else "presentation")
        basis = [code, [self.checksums(part) for part in _reads(settings)], more.pop("basis", None)]
        return Job(folder, step, settings, after, writes, basis=basis, **more)

    def _fetch(self, name: str) -> list[Job]:
        if not (source := download_settings(source_of(self.datasets[name]))):
            return []
        job = partial(self._job, name, context={"downloads": self.downloads})
        return [job("fetch_inputs", {"source": source}, [], _FILE.downloads)]

    def _dataset(self, name: str, entry: Entry) -> Iterator[Job]:
        job, context = partial(self._job, name), {"downloads": self.downloads}
        fetch, source = self._fetch(name), {"source": source_of(entry)}
        load = job("load_dataset", source, fetch, _FILE.dataset, context=context)
        scan, top, second = [], None, []
        if "scan" in entry:
            top, seed = entry["scan"]["top"], {"seed": entry["scan"]["seed"]}
            scan = [job("scan_gene_sets", seed, [load], _table("gene_sets"), _archive("gene_sets"))]
        if other := entry.get("validate_in"):
            settings = {"source": source_of(self.datasets[other]), "top": top}
            after = [*self._fetch(other), load, *scan]
            second = [job("load_cohort", settings, after, _archive("cohort"), context=context)]
        yield from (*fetch, load, *scan, *second)
        if not scan:
            yield from self._analysis(name, entry, load, second)
            return
        # The top sets are not known yet, but their reports depend on what any one of them would.
        *_, report = self._analysis(name, entry, scan[0], second)
        settings, writes = {"title": name, "entry": entry}, [_FILE.report, _FILE.provenance]
        yield job("write_scan_report", settings, [load, *scan], *writes, basis=report.digest)

    def _gene_set(self, folder: str) -> Iterator[Job]:
        name, _, part = folder.split("/")
        scan, rank = self.jobs(name), {"rank": int(part.partition("-")[0])}
        after = [scan["load_dataset"], scan["scan_gene_sets"]]
        load = self._job(
            folder, "select_gene_set", rank, after, _FILE.dataset, _archive("gene_set")
        )
        second = [scan["load_cohort"]] if "load_cohort" in scan else []
        yield load
        yield from self._analysis(folder, self.datasets[name], load, second)

    def _analysis(self, folder: str, entry: Entry, load: Job, second: list[Job]) -> list[Job]:
        """From a data set to its report. A step that is switched off is an empty list."""
        jobs: list[Job] = []

        def add(step: str, settings: Entry, after: list[Job], *writes: Path, **more: Any) -> Any:
            jobs.append(self._job(folder, step, settings, [load, *after], *writes, **more))
            return jobs[-1:]

        def given(*keys: str) -> Entry:
            return {key: entry[key] for key in keys if key in entry}

        known, draws = given("known_interactions", "known_weight"), draws_of(entry)
        settings, checks = given("fit"), {"sizes": draws["sizes"], "listed": "groups" in entry}
        (checks if known.get("known_weight", 1) == 1 else settings).update(known)
        fit = add("fit_network", settings, [], _FILE.network, _archive("modules"), context=checks)

        tests = []
        if entry["differences"]:
            writes = [*map(_table, ("pairs", "contrasts", "modules"))]
            writes += map(_archive, ("differences", "module_tests"))
            tests = add("test_differences", entry["differences"], fit, *writes)

        writes = [*_figure("shared_network"), *_figure("tuning"), _FILE.group_figures]
        drawn = add("draw_networks", entry["figures"], fit + tests, _archive("layout"), *writes)

        gathered, paper = [], given("paper") if entry["subsampling"] else {}
        if entry["subsampling"]:
            refits = []
            for part, span in batches(replications_of(entry), self.batch_size).items():
                refits += add("refit_subsamples", draws | span, fit, _FILE.batch(part), part=part)
            writes = [*map(_table, ("subsampling", "replications"))]
            writes += map(_archive, ("recovery", "frequencies", "example"))
            gathered = add("gather_subsamples", draws, fit + refits, *writes)
            writes = [*_figure("subsample_network"), *_figure("recovery")]
            add("draw_recovery", paper, fit + tests + drawn + gathered, *writes)
        if paper:
            add("compare_with_paper", paper, fit + gathered, _table("paper_table"))

        evidence, checked = fit + tests + gathered, []
        if second:
            writes = [_table(f"validation{part}") for part in ("", "_edges", "_pairs", "_nodes")]
            settings, after = given("validate_groups"), fit + tests + second
            checked = add("validate_findings", settings, after, _archive("validation"), *writes)

        writes = [_table("edges"), _table("nodes"), _FILE.matrices]
        settings = known | given("matrices")
        tables = add("write_tables", settings, evidence, _archive("findings"), *writes)

        settings = {"title": folder.partition("/")[0], "entry": entry, **paper}
        writes = [_FILE.report, _FILE.graphml, _FILE.summary, _FILE.provenance]
        add("write_report", settings, evidence + checked + drawn + tables, *writes)
        return jobs

    def _simulations(self, name: str, study: Study) -> Iterator[Job]:
        job, seed, families = partial(self._job, name), {"seed": study["seed"]}, study["families"]
        cases = [*product(families, study["variables"]), ("heterogeneous", 25)]
        paper = {"paper": locate("resources/tables4to8_paper.tsv")}

        draws = []
        spans = batches(study["replications"], self.batch_size)
        for (family, p), (batch, span) in product(cases, spans.items()):
            sizes = study["heterogeneous_sizes" if family == "heterogeneous" else "sample_sizes"]
            settings = {"family": family, "p": p, "sample_sizes": sorted(sizes)} | seed | span
            part = f"{family}-{p}-{batch}"
            draws.append(job("simulate", settings, [], _FILE.batch(part), part=part))
        tables = map(_table, paths.STUDY_TABLES + paths.PAPER_TABLES)
        summary = job("gather_simulations", paper, draws, _archive("summary"), *tables)
        yield from (*draws, summary)

        solvers = []
        for family in families:
            case = {"family": family, "p": min(study["variables"])} | seed
            settings, archive = case | {"plan": study["solvers"]}, _archive(f"solvers-{family}")
            solvers.append(job("compare_solvers", settings, [], archive, part=family))
            files = [file for kind in paths.FAMILY_FIGURES for file in _figure(f"{family}_{kind}")]
            yield solvers[-1]
            yield job("draw_family", case, [summary, solvers[-1]], *files, part=family)
        yield job("gather_solvers", {}, solvers, _table("solvers"), _table("lagrangians"))
        yield job("tabulate_theory", {"cases": cases} | seed, [], _table("theory"))
        files = [file for stem in paths.STUDY_FIGURES for file in _figure(stem)]
        yield job("draw_study", paper, [summary], *files)

    def _demo(self) -> Iterator[Job]:
        files = paths.DemoPaths()
        yield self._job("demo", "generate_demo_inputs", {}, [], *files.inputs)
        fits = [self.jobs(name)["fit_network"] for name in ("demo_series", "demo_corpus")]
        yield self._job("demo", "score_demo", {}, fits, files.scores)


def source_of(entry: Entry) -> Entry:
    """The part of an entry that decides its samples, variables and values."""
    source = {key: value for key, value in entry.items() if key not in ANALYSIS_KEYS}
    if "scan" in source:
        source["scan"] = {k: v for k, v in source["scan"].items() if k not in ("top", "seed")}
    # A comparison with the paper keeps every sample, as the paper did.
    return {"screen_samples": False} | source if "paper" in entry else source


def named_files(settings: Entry) -> list[Path]:
    """The user's files and folders that a part of the config names."""
    others = [Path(settings[key]).expanduser() for key in _FILE_KEYS if key in settings]
    return list(dict.fromkeys([*named_paths(settings), *others]))


def _reads(settings: Entry) -> list[Entry]:
    files = {key: settings[key] for key in _FILE_KEYS if key in settings}
    return list(filter(None, [settings.get("source"), files]))


def replications_of(entry: Entry) -> int:
    """How many subsamples an entry draws at the size nearest half."""
    return (entry["subsampling"] or {}).get("replications", _DEFAULT_REPLICATIONS)


def draws_of(entry: Entry) -> Entry:
    """The settings that decide which samples are drawn. By default few are, except at one half."""
    subsampling = entry["subsampling"] or {}
    return {
        "sizes": subsampling.get("sizes", subsampling.get("fractions")),
        "seed": subsampling.get("seed"),
        "thinned": "replications" not in subsampling,
    }


def batches(replications: int, size: int | None = None) -> dict[str, dict[str, int]]:
    """Split the replications into jobs: by default few, each large enough to repay its start."""
    size = size or max(_LEAST_BATCH, math.ceil(replications / _MOST_BATCHES))
    spans = [(start, min(start + size, replications)) for start in range(0, replications, size)]
    return {f"{start}-{stop}": {"start": start, "stop": stop} for start, stop in spans}


def top_sets(archive: Path, count: int) -> dict[str, str]:
    """The subfolder and the name of each top set of a scan that could be tested."""
    ranking = load_archive(archive)[0]["table"]
    rows = zip(ranking["gene_set"], ranking["p_value"], strict=True)
    tested = [name for name, p_value in rows if not math.isnan(p_value)]
    return {
        f"{paths.SETS}/{rank}-{'_'.join(re.findall('[A-Za-z0-9]+', name))[:40]}".rstrip("-"): name
        for rank, name in enumerate(tested[:count], 1)
    }
