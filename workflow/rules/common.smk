import os
from functools import partial, reduce
from operator import getitem

from mglasso.pipeline import calls, costs, planning, receipts
from mglasso.pipeline.config import default_study, demo_config, draws_of, source_of
from mglasso.pipeline.costs import needs, per_input_mb
from mglasso.pipeline.paths import ResultPaths

resolve = workflow.pathvars.apply
DEMO = demo_config(resolve)
DATASETS = CONFIG["datasets"] | DEMO["datasets"]
STUDIES = {
    "simulations": CONFIG.get("simulations", default_study()),
    "demo_simulations": DEMO["simulations"],
}


def paths_of(name):
    return ResultPaths(Path("<results>", name))


RESULT = paths_of("{name}")
DOWNLOADS = resolve("<downloads>")
DEMO_INPUTS = expand(
    "{folder}/{file}",
    folder=resolve("<results>/demo/inputs"),
    file=[
        "generated_series_matrix.txt.gz",
        "generated.annot.gz",
        "generated.gmt",
        "generated_series_edges.tsv",
        "generated_corpus.txt",
        "generated_corpus_edges.tsv",
        "breast_cancer.tsv",
    ],
)
# Not ancient(): Snakemake would then skip every job below a new compilation, even a stale one.
KERNELS = "<results>/.kernels"

ENVIRONMENT = str(project.ROOT / "envs/mglasso.yaml")
DEPLOYMENT = [method.name for method in workflow.deployment_settings.deployment_method]
RUN = "{params.launch} {log:q} <<< {params.call:q}"
step = partial(calls.step_params, in_conda="CONDA" in DEPLOYMENT)

if workflow.is_main_process:
    if "mirror" in CONFIG:
        os.environ.update(MGLASSO_MIRROR=CONFIG["mirror"])
    elif os.environ.get("MGLASSO_MIRROR"):
        # It was typed where the command was, which --directory has left since.
        typed = Path(workflow.workdir_init, os.environ.get("MGLASSO_MIRROR"))
        if typed.is_dir():
            os.environ.update(MGLASSO_MIRROR=str(typed))
    for name in DATASETS:
        receipts.refresh(Path(resolve(str(paths_of(name).receipt))))


wildcard_constraints:
    name=planning.any_of(DATASETS),
    study=planning.any_of(STUDIES),
    start=r"\d+",
    stop=r"\d+",


def of_entry(function):
    """Turn a function of a data set's entry into one of the wildcards."""
    return lambda wildcards: function(DATASETS[wildcards.name])


def setting(*keys):
    return of_entry(lambda entry: reduce(getitem, keys, entry))


def if_set(key, path):
    """`path`, for the data sets that have not switched `key` off."""
    return branch(setting(key), then=str(path), otherwise=[])


def is_made(path):
    """By a rule of the demo, or of a workflow that uses ours as a module."""
    return any(rule.is_producer(path) for rule in workflow.rules)


def local_inputs(source):
    return of_entry(lambda entry: planning.rule_inputs(source(entry), is_made))


def fingerprint_of(source):
    return of_entry(lambda entry: planning.fingerprint(planning.user_files(source(entry), is_made)))


def needs_downloads(wildcards):
    return bool(planning.download_settings(DATASETS[wildcards.name]))


def paper_values(wildcards):
    entry = DATASETS[wildcards.name]
    return entry.get("paper", []) if entry["subsampling"] else []


def batch_files(wildcards):
    replications = DATASETS[wildcards.name]["subsampling"]["replications"]
    return [
        paths_of(wildcards.name).batch(batch.start, batch.stop)
        for batch in planning.batches(replications, CONFIG.get("batch_size"))
    ]


def results_of(names):
    return [file for name in names for file in planning.results_of(DATASETS[name], paths_of(name))]


def shown(files, caption, **options):
    """Put a data set's files into Snakemake's own report."""
    return report(files, caption=f"../report/{caption}.rst", category="{name}", **options)


def batch_minutes(wildcards, input):
    sizes = draws_of(DATASETS[wildcards.name])["sizes"] or range(6)
    fits = len(sizes) * (int(wildcards.stop) - int(wildcards.start))
    return fits * costs.fit_minutes(wildcards, input)


def load_megabytes(wildcards, input):
    """A compressed file grows up to fortyfold as it is parsed."""
    downloads = receipts.read(Path(input[-1])) if needs_downloads(wildcards) else []
    files = planning.user_files(source_of(DATASETS[wildcards.name]), is_made)
    return per_input_mb(40)(wildcards, set(map(str, [*input, *downloads, *files])))
