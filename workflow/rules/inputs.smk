rule fetch_inputs:
    input:
        local_inputs(planning.download_settings),
    output:
        receipt=RESULT.receipt,
    log:
        "<logs>/{name}/fetch_inputs.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        download_slots=1,
    params:
        **step(
            "fetching.fetch",
            source=of_entry(planning.download_settings),
            downloads=DOWNLOADS,
        ),
        fingerprint=fingerprint_of(planning.download_settings),
    shell:
        RUN


rule load_dataset:
    input:
        local_inputs(source_of),
        branch(needs_downloads, then=str(RESULT.receipt), otherwise=[]),
    output:
        dataset=RESULT.dataset,
    log:
        "<logs>/{name}/load_dataset.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=load_megabytes, minutes=per_input_mb(0.05)),
    params:
        **step("loading.load", source=of_entry(source_of), downloads=DOWNLOADS),
        fingerprint=fingerprint_of(source_of),
    shell:
        RUN
