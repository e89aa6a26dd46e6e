rule fetch_inputs:
    """Download the public files that a data set needs."""
    input:
        inputs_of("fetch_inputs"),
    output:
        RESULT.downloads,
    log:
        "<logs>/{name}/fetch_inputs.log",
    wildcard_constraints:
        name=DATASETS,
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        download_slots=1,
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step fetch_inputs {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule load_dataset:
    """Read, check and prepare the samples."""
    input:
        inputs_of("load_dataset"),
    output:
        RESULT.dataset,
    log:
        "<logs>/{name}/load_dataset.log",
    wildcard_constraints:
        name=DATASETS,
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=load_megabytes, minutes=lambda w, input: load_megabytes(w, input) / 800),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step load_dataset {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule load_cohort:
    """Read the cohort of `validate_in` for the same genes."""
    input:
        inputs_of("load_cohort"),
    output:
        RESULT.archive("cohort"),
    log:
        "<logs>/{name}/load_cohort.log",
    wildcard_constraints:
        name=DATASETS,
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=load_megabytes, minutes=lambda w, input: load_megabytes(w, input) / 800),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step load_cohort {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


checkpoint scan_gene_sets:
    """Test and rank every gene set. The ranking decides which sets are analysed in full."""
    input:
        inputs_of("scan_gene_sets"),
    output:
        shown(RESULT.table("gene_sets"), "gene_sets", "Table: gene sets"),
        RESULT.archive("gene_sets"),
    log:
        "<logs>/{name}/scan_gene_sets.log",
    wildcard_constraints:
        name=SCANS,
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(20), minutes=per_input_mb(1)),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step scan_gene_sets {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule select_gene_set:
    """Cut one of the top sets out of the scan's data."""
    input:
        inputs_of("select_gene_set"),
    output:
        RESULT.dataset,
        RESULT.archive("gene_set"),
    log:
        "<logs>/{name}/select_gene_set.log",
    wildcard_constraints:
        name=GENE_SETS,
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(3)),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step select_gene_set {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"
