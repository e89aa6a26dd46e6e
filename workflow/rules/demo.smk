rule generate_demo_inputs:
    output:
        files=DEMO_INPUTS,
    log:
        "<logs>/demo/generate_demo_inputs.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs(),
    params:
        **step("demo.generate"),
    shell:
        RUN


rule score_demo:
    input:
        networks=expand(RESULT.network, name=["demo_series", "demo_corpus"]),
        truths=[file for file in DEMO_INPUTS if file.endswith("_edges.tsv")],
    output:
        table=report(
            "<results>/demo/true_networks.tsv",
            caption="../report/true_networks.rst",
            category="demo",
        ),
    log:
        "<logs>/demo/score_demo.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs(),
    params:
        **step("demo.score", names=["demo_series", "demo_corpus"]),
    shell:
        RUN
