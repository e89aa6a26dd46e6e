rule generate_demo_inputs:
    """Write the demo's inputs."""
    input:
        inputs_of("generate_demo_inputs"),
    output:
        DEMO_FILES.inputs,
    log:
        "<logs>/demo/generate_demo_inputs.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs(),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step generate_demo_inputs {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule score_demo:
    """Compare the fits to the generated data with their true networks."""
    input:
        inputs_of("score_demo"),
        truths=DEMO_FILES.truths,
    output:
        shown(DEMO_FILES.scores, "true_networks", "Table: true networks", category="demo"),
    log:
        "<logs>/demo/score_demo.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs(),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step score_demo {input.archives:q} {input.truths:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"
