import os
import re
import shlex
import sys
from collections import defaultdict
from tempfile import TemporaryFile

from mglasso.errors import InputError
from mglasso.pipeline import manifests, paths, plan, project, tracking
from mglasso.pipeline.config import check_config, check_yaml, default_study, demo_config
from mglasso.pipeline.resources import fit_megabytes, fit_minutes, needs, per_input_mb

# False when another workflow uses this one as a module, with its own files and handlers.
STANDALONE = workflow.modifier.is_main_snakefile()
CONFIG_FILE = project.locate("config/config.yaml")

try:
    for file in [CONFIG_FILE, *workflow.configfiles] if STANDALONE else []:
        check_yaml(file)
    workflow.configfile(CONFIG_FILE)
    CONFIG = check_config(config)
except InputError as error:
    raise WorkflowError(str(error)) from None


pathvars:
    downloads="downloads",


resolve = workflow.pathvars.apply
RESULTS = Path(resolve("<results>"))
RESULT = paths.ResultPaths("<results>/{name}")
ENVIRONMENT = str(project.ROOT / "envs/mglasso.yaml")
# Not ancient(): Snakemake would then skip every job below a new compilation, even a stale one.
KERNELS = "<results>/.kernels"

DEMO = demo_config(resolve)
DEMO_FILES = paths.DemoPaths(RESULTS / "demo")


def is_made(path):
    """By a rule of the demo, or of a workflow that uses ours as a module."""
    made = Path(path) in DEMO_FILES.inputs
    return made or any(rule.is_producer(path) for rule in workflow.rules)


def new_plan(**options):
    studies = {"simulations": CONFIG.get("simulations", default_study())}
    studies["demo_simulations"] = DEMO["simulations"]
    datasets = CONFIG["datasets"] | DEMO["datasets"]
    return plan.Plan(datasets, studies, resolve("<downloads>"), CONFIG.get("batch_size"), **options)


# Which rule makes which file is known only once all are read, so the checksums wait until then.
PLAN = new_plan()
TRACKED = new_plan(checksums=lambda part: tracking.checksums(tracking.user_files(part, is_made)))

if workflow.is_main_process:
    if "mirror" in CONFIG:
        os.environ.update(MGLASSO_MIRROR=CONFIG["mirror"])
    elif os.environ.get("MGLASSO_MIRROR"):
        # It was typed where the command was, which --directory has left since.
        typed = Path(workflow.workdir_init, os.environ.get("MGLASSO_MIRROR"))
        if typed.is_dir():
            os.environ.update(MGLASSO_MIRROR=str(typed))
    for name in CONFIG["datasets"]:
        tracking.refresh_downloads(paths.ResultPaths(RESULTS / name).downloads)


def any_of(names):
    """A wildcard constraint that admits exactly these names."""
    return f"(?:{'|'.join(map(re.escape, names)) or '(?!)'})"


DATASETS = any_of(PLAN.datasets)
SCANS = any_of(name for name, entry in PLAN.datasets.items() if "scan" in entry)
GENE_SETS = f"{SCANS}/{plan.SET_FOLDER}"


wildcard_constraints:
    name=f"{any_of(n for n, entry in PLAN.datasets.items() if 'scan' not in entry)}|{GENE_SETS}",
    study=any_of(PLAN.studies),
    part=r"[\w-]+",


def folder_of(wildcards):
    return wildcards.get("name") or wildcards.get("study") or "demo"


def inputs_of(step):
    """An input function: the job's settings, the archives of the jobs before it, and user files.

    mglasso/pipeline/plan.py states the order of the steps.
    """

    def inputs(wildcards):
        folder = folder_of(wildcards)
        job = TRACKED.jobs(folder).get("-".join(filter(None, [step, wildcards.get("part")])))
        if job is None:
            raise WorkflowError(f"The config of {folder} does not ask for this job of {step}.")
        request = TRACKED.request(job)
        settings = str(tracking.save_request(request, folder, workflow.is_main_process))
        is_current = tracking.is_current(request, RESULTS / folder)
        if workflow.is_main_process and not is_current:
            tracking.predate(RESULTS / folder / job.writes[0], Path(settings))
        return {
            "settings": ancient(settings) if is_current else settings,
            "archives": [str(RESULTS / file) for file in job.inputs],
            # The others count through their checksums, and a missing one is its own job's to report.
            "made": list(filter(is_made, map(str, job.user_files))),
        }

    return unpack(inputs)


def results_of(names):
    return [str(RESULTS / file) for name in names for file in PLAN.results(name)]


def folder(wildcards, output):
    return RESULTS / folder_of(wildcards)


def mglasso(wildcards, input):
    """The command. Snakemake does not track a param that takes `input`, so it may move freely."""
    methods = [method.name for method in workflow.deployment_settings.deployment_method]
    python = ["python", "-I"] if "CONDA" in methods else [sys.executable, "-P"]
    return shlex.join([*python, str(project.PACKAGE / "__main__.py")])


def shown(files, caption, label, category="{name}", **options):
    """Put files into Snakemake's own report, which sorts them by their labels."""
    if isinstance(files, list):
        return [shown(file, caption, f"{label} ({file.suffix[1:]})") for file in files]
    labels = {"Result": label}
    return report(files, f"../report/{caption}.rst", category, labels=labels, **options)


def claim_folders(locks):
    """Lock each results folder that has work due, or else hold its jobs back, and say why.

    A job cannot be left to fail by itself: Snakemake first deletes its outputs, whoever wrote them.
    """
    due, refusals = defaultdict(list), []
    for job in workflow.dag.needrun_jobs():
        if job.input.get("settings") and job.name != "fetch_inputs":
            due[folder_of(job.wildcards).partition("/")[0]].append(job)
    try:
        RESULTS.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=RESULTS).close()
    except OSError as error:
        raise WorkflowError(f"Results cannot be written to {RESULTS}: {error.strerror}.") from None
    for name, jobs in due.items():
        try:
            locks.enter_context(manifests.locked(RESULTS / name))
            protect_the_users_files(name, jobs)
        except (InputError, OSError) as error:
            if not workflow.execution_settings.keep_going:
                raise WorkflowError(str(error)) from None
            refusals.append(f"{name} was not run. {error}")
            logger.error(refusals[-1])
            workflow.dag.register_running(set(jobs))  # so that they never start
    return refusals


def protect_the_users_files(name, jobs):
    outputs = [(folder_of(job.wildcards), job.output) for job in jobs]
    if any(job.is_checkpoint for job in jobs):  # a scan's top sets join the DAG once it has run
        found = [path.relative_to(RESULTS).as_posix() for path in RESULTS.glob(f"{name}/*/*/")]
        outputs += [(top, results_of([top])) for top in found if re.fullmatch(GENE_SETS, top)]
    for home, files in ((RESULTS / place, files) for place, files in outputs):
        for file in files:  # Snakemake would trip over the copy that a killed update left
            workflow.persistence.cleanup_backup(Path(file))
        manifests.adopt_earlier(home)
        manifests.refuse_to_overwrite(home, [Path(file).relative_to(home) for file in files])


def load_megabytes(wildcards, input):
    """A compressed file grows up to fortyfold as it is parsed."""
    listings = [Path(file) for file in input.archives if file.endswith(".json")]
    entry = PLAN.datasets[wildcards.name]
    sources = [entry, PLAN.datasets.get(entry.get("validate_in"), {})]
    files = [file for source in sources for file in tracking.user_files(source, is_made)]
    files += [file for listing in listings for file in tracking.downloaded(listing)]
    return per_input_mb(40)(wildcards, {*map(Path, input.made), *files})


def replications_in(wildcards):
    start, stop = wildcards.part.split("-")[-2:]
    return int(stop) - int(start)


def batch_minutes(wildcards, input):
    job = PLAN.jobs(wildcards.name)[f"refit_subsamples-{wildcards.part}"]
    fits = len(job.settings["sizes"] or range(6)) * replications_in(wildcards)
    return fits * fit_minutes(wildcards, input)


def top_set_reports(wildcards):
    checkpoints.scan_gene_sets.get(name=wildcards.name)
    return results_of(PLAN.top_sets(wildcards.name, RESULTS / wildcards.name))


def simulated(files, caption):
    return report(files, caption=f"../report/simulations/{caption}.rst", category="{study}")


def variables_in(wildcards):
    return int(wildcards.part.split("-")[1])


def simulation_minutes(wildcards, input):
    """A generous bound: a second for the four fits to one data set at p = 100."""
    sizes = PLAN.jobs(wildcards.study)[f"simulate-{wildcards.part}"].settings["sample_sizes"]
    return (
        replications_in(wildcards) * len(sizes) * max(1, variables_in(wildcards) / 100) ** 2.5 / 60
    )


def simulated_variables(wildcards):
    return PLAN.studies[wildcards.study]["variables"]
