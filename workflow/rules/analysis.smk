rule compile_kernels:
    """Compile the solver once, so that the fits do not all compile it side by side."""
    output:
        touch(KERNELS),
    log:
        "<logs>/compile_kernels.log",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        **needs(),
    params:
        mglasso=mglasso,
        code=project.code_checksum(without="presentation"),
    shell:
        "{params.mglasso} compile 2> {log:q}"


rule fit_network:
    """Fit the network to all samples."""
    input:
        KERNELS,
        inputs_of("fit_network"),
    output:
        RESULT.network,
        RESULT.archive("modules"),
    log:
        "<logs>/{name}/fit_network.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=fit_megabytes, minutes=fit_minutes),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step fit_network {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule test_differences:
    """Test what differs between the groups."""
    input:
        inputs_of("test_differences"),
    output:
        shown(RESULT.table("pairs"), "pairs", "Table: pairs"),
        shown(RESULT.table("contrasts"), "contrasts", "Table: contrasts"),
        shown(RESULT.table("modules"), "modules", "Table: modules"),
        RESULT.archive("differences"),
        RESULT.archive("module_tests"),
    log:
        "<logs>/{name}/test_differences.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=fit_megabytes, minutes=fit_minutes),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step test_differences {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule refit_subsamples:
    """Fit one batch of subsamples."""
    input:
        KERNELS,
        inputs_of("refit_subsamples"),
    output:
        RESULT.batch("{part}"),
    log:
        "<logs>/{name}/refit_subsamples/{part}.log",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=fit_megabytes, minutes=batch_minutes),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step refit_subsamples {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule gather_subsamples:
    """Summarise the batches."""
    input:
        KERNELS,
        inputs_of("gather_subsamples"),
    output:
        shown(RESULT.table("subsampling"), "subsampling", "Table: subsampling"),
        shown(RESULT.table("replications"), "replications", "Table: subsamples one by one"),
        RESULT.archive("recovery"),
        RESULT.archive("frequencies"),
        RESULT.archive("example"),
    log:
        "<logs>/{name}/gather_subsamples.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=fit_megabytes, minutes=fit_minutes),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step gather_subsamples {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule validate_findings:
    """Check the findings in the second cohort."""
    input:
        inputs_of("validate_findings"),
    output:
        shown(RESULT.table("validation"), "validation", "Table: validation"),
        shown(RESULT.table("validation_edges"), "validation", "Table: validation of edges"),
        shown(RESULT.table("validation_pairs"), "validation", "Table: validation of pairs"),
        shown(RESULT.table("validation_nodes"), "validation", "Table: validation of nodes"),
        RESULT.archive("validation"),
    log:
        "<logs>/{name}/validate_findings.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=fit_megabytes, minutes=fit_minutes),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step validate_findings {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"
