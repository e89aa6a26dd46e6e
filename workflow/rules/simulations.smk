STUDY = paths.Folder("<results>/{study}")


rule simulate:
    """Fit one batch of draws from one true network."""
    input:
        KERNELS,
        inputs_of("simulate"),
    output:
        STUDY.batch("{part}"),
    log:
        "<logs>/{study}/simulate/{part}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=lambda w, input: variables_in(w) ** 2 / 1000, minutes=simulation_minutes),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step simulate {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule gather_simulations:
    """Summarise the batches, and set them beside the paper's tables."""
    input:
        inputs_of("gather_simulations"),
    output:
        [simulated(STUDY.table(name), name) for name in [*paths.STUDY_TABLES, *paths.PAPER_TABLES]],
        STUDY.archive("summary"),
    log:
        "<logs>/{study}/gather_simulations.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(20), minutes=per_input_mb(0.02)),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step gather_simulations {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule compare_solvers:
    """Run the paper's algorithm beside ours."""
    input:
        KERNELS,
        inputs_of("compare_solvers"),
    output:
        STUDY.archive("solvers-{part}"),
    log:
        "<logs>/{study}/compare_solvers/{part}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(minutes=lambda w, input: (min(simulated_variables(w)) / 25) ** 2.5),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step compare_solvers {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule gather_solvers:
    """Tabulate those runs."""
    input:
        inputs_of("gather_solvers"),
    output:
        simulated(STUDY.table("solvers"), "solvers"),
        simulated(STUDY.table("lagrangians"), "lagrangians"),
    log:
        "<logs>/{study}/gather_solvers.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(20)),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step gather_solvers {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule tabulate_theory:
    """Tabulate the constants of the paper's theorem."""
    input:
        inputs_of("tabulate_theory"),
    output:
        simulated(STUDY.table("theory"), "theory"),
    log:
        "<logs>/{study}/tabulate_theory.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(
            megabytes=lambda w, input: max(simulated_variables(w)) ** 2 / 1000,
            minutes=lambda w, input: 5 * sum((p / 400) ** 4 for p in simulated_variables(w)),
        ),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step tabulate_theory {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule draw_family:
    """Draw the figures of one family of graphs."""
    input:
        inputs_of("draw_family"),
    output:
        [simulated(STUDY.figure(f"{{part}}_{kind}"), kind) for kind in paths.FAMILY_FIGURES],
    log:
        "<logs>/{study}/draw_family/{part}.log",
    wildcard_constraints:
        part="(?!heterogeneous)[a-z_]*",
    conda:
        ENVIRONMENT
    resources:
        **needs(),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step draw_family {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule draw_study:
    """Draw the figures that span the families."""
    input:
        inputs_of("draw_study"),
    output:
        [simulated(STUDY.figure(name), name) for name in paths.STUDY_FIGURES],
    log:
        "<logs>/{study}/draw_study.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step draw_study {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"
