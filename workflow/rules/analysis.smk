rule compile_kernels:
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
        **step("fitting.compile_kernels"),
        code=project.checksum_of("solver", "estimation"),
    shell:
        RUN


rule fit_network:
    input:
        KERNELS,
        dataset=RESULT.dataset,
    output:
        network=RESULT.network,
    log:
        "<logs>/{name}/fit_network.log",
    conda:
        ENVIRONMENT
    threads: lambda wildcards, input: costs.threads_for(input.dataset)
    resources:
        **needs(megabytes=costs.fit_megabytes, minutes=costs.fit_minutes),
    params:
        **step("fitting.fit", settings=setting("fit")),
    shell:
        RUN


rule refit_subsamples:
    input:
        KERNELS,
        dataset=RESULT.dataset,
        network=RESULT.network,
    output:
        batch=RESULT.batch("{start}", "{stop}"),
    log:
        "<logs>/{name}/refit_subsamples/{start}-{stop}.log",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=costs.fit_megabytes, minutes=batch_minutes),
    params:
        **step(
            "subsampling.replicate",
            draws=of_entry(draws_of),
            start=lambda wildcards: int(wildcards.start),
            stop=lambda wildcards: int(wildcards.stop),
        ),
    shell:
        RUN


rule gather_subsamples:
    input:
        KERNELS,
        dataset=RESULT.dataset,
        network=RESULT.network,
        batches=batch_files,
    output:
        summary=shown(RESULT.subsampling, "subsampling"),
        replications=shown(RESULT.replications, "replications"),
        recovery=RESULT.recovery,
        frequencies=RESULT.frequencies,
        example=RESULT.example,
    log:
        "<logs>/{name}/gather_subsamples.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(25), minutes=costs.fit_minutes),
    params:
        **step("subsampling.gather", draws=of_entry(draws_of)),
    shell:
        RUN


rule test_differences:
    input:
        KERNELS,
        dataset=RESULT.dataset,
        network=RESULT.network,
    output:
        differences=RESULT.differences,
    log:
        "<logs>/{name}/test_differences.log",
    conda:
        ENVIRONMENT
    threads: lambda wildcards, input: costs.threads_for(input.dataset)
    resources:
        **needs(megabytes=costs.fit_megabytes, minutes=costs.fit_minutes),
    params:
        **step("differences.assess", seed=setting("differences", "seed")),
    shell:
        RUN
