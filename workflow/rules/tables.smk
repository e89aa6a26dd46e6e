rule write_edges:
    input:
        dataset=RESULT.dataset,
        network=RESULT.network,
        frequencies=if_set("subsampling", RESULT.frequencies),
        differences=if_set("differences", RESULT.differences),
    output:
        edges=shown(RESULT.edges, "edges"),
        findings=RESULT.findings,
    log:
        "<logs>/{name}/write_edges.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(10), minutes=per_input_mb(0.1)),
    params:
        **step("edges.write_edges"),
    shell:
        RUN


rule write_matrices:
    input:
        network=RESULT.network,
    output:
        matrices=shown(directory(RESULT.matrices), "matrices", patterns=["{matrix}.tsv"]),
    log:
        "<logs>/{name}/write_matrices.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(10), minutes=per_input_mb(0.1)),
    params:
        **step("matrices.write_matrices"),
    shell:
        RUN


rule compare_with_paper:
    input:
        network=RESULT.network,
        recovery=RESULT.recovery,
        reference=paper_values,
    output:
        table=shown(RESULT.paper_table, "paper_table"),
    log:
        "<logs>/{name}/compare_with_paper.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(2)),
    params:
        **step("paper.compare"),
    shell:
        RUN


rule record_provenance:
    input:
        dataset=RESULT.dataset,
        network=RESULT.network,
    output:
        provenance=shown(RESULT.provenance, "provenance"),
    log:
        "<logs>/{name}/record_provenance.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(2)),
    params:
        **step("provenance.record", entry=setting()),
    shell:
        RUN
