rule draw_networks:
    input:
        dataset=RESULT.dataset,
        network=RESULT.network,
    output:
        layout=RESULT.layout,
        shared=shown(RESULT.shared_figure, "shared_network"),
        groups=shown(
            directory(RESULT.group_figures),
            "group_network",
            patterns=["{group}.png", "{group}.pdf"],
        ),
        tuning=shown(RESULT.tuning_figure, "tuning"),
    log:
        "<logs>/{name}/draw_networks.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(20), minutes=per_input_mb(0.5)),
    params:
        **step("figures.draw_networks", seed=setting("figures", "seed")),
    shell:
        RUN


rule draw_recovery:
    input:
        dataset=RESULT.dataset,
        network=RESULT.network,
        layout=RESULT.layout,
        example=RESULT.example,
        recovery=RESULT.recovery,
        reference=paper_values,
    output:
        subsample_figure=shown(RESULT.subsample_figure, "subsample_network"),
        recovery_figure=shown(RESULT.recovery_figure, "recovery"),
    log:
        "<logs>/{name}/draw_recovery.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(10), minutes=per_input_mb(0.1)),
    params:
        **step("figures.draw_recovery"),
    shell:
        RUN


rule write_report:
    input:
        dataset=RESULT.dataset,
        network=RESULT.network,
        layout=RESULT.layout,
        findings=RESULT.findings,
        recovery=if_set("subsampling", RESULT.recovery),
        reference=paper_values,
    output:
        page=shown(RESULT.report, "page"),
        graphml=shown(RESULT.graphml, "graphml"),
    log:
        "<logs>/{name}/write_report.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(10), minutes=per_input_mb(0.1)),
    params:
        **step("reporting.publish", name=lambda wildcards: wildcards.name),
    shell:
        RUN
