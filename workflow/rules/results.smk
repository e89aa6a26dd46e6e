rule write_tables:
    """Write the edges and the variables with all their evidence."""
    input:
        inputs_of("write_tables"),
    output:
        shown(RESULT.table("edges"), "edges", "Table: edges"),
        shown(RESULT.table("nodes"), "nodes", "Table: variables"),
        RESULT.archive("findings"),
        shown(
            update(directory(RESULT.matrices)),
            "matrices",
            "Matrix: {matrix}",
            patterns=["{matrix}.tsv"],
        ),
    log:
        "<logs>/{name}/write_tables.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=fit_megabytes, minutes=per_input_mb(1)),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step write_tables {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule compare_with_paper:
    """Set the subsampling results beside those that the paper prints."""
    input:
        inputs_of("compare_with_paper"),
    output:
        shown(RESULT.table("paper_table"), "paper_table", "Table: beside the paper"),
    log:
        "<logs>/{name}/compare_with_paper.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(2)),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step compare_with_paper {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule draw_networks:
    """Lay the network out and draw it."""
    input:
        inputs_of("draw_networks"),
    output:
        shown(RESULT.figure("shared_network"), "shared_network", "Figure: shared network"),
        shown(RESULT.figure("tuning"), "tuning", "Figure: tuning"),
        shown(
            update(directory(RESULT.group_figures)),
            "group_network",
            "Figure: group {group} ({suffix})",
            patterns=["{group}.{suffix,png|pdf}"],
        ),
        RESULT.archive("layout"),
    log:
        "<logs>/{name}/draw_networks.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=fit_megabytes, minutes=per_input_mb(1)),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step draw_networks {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule draw_recovery:
    """Draw what the subsamples recover."""
    input:
        inputs_of("draw_recovery"),
    output:
        shown(
            RESULT.figure("subsample_network"), "subsample_network", "Figure: subsample's network"
        ),
        shown(RESULT.figure("recovery"), "recovery", "Figure: recovery"),
    log:
        "<logs>/{name}/draw_recovery.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=fit_megabytes, minutes=per_input_mb(1)),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step draw_recovery {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule write_report:
    """Write the page, the GraphML file and the records."""
    input:
        inputs_of("write_report"),
    output:
        shown(RESULT.report, "page", "Analysis report (start here)"),
        shown(RESULT.graphml, "graphml", "Network for Cytoscape"),
        shown(RESULT.summary, "summary", "Record: summary"),
        shown(RESULT.provenance, "provenance", "Record: provenance"),
    log:
        "<logs>/{name}/write_report.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=fit_megabytes, minutes=per_input_mb(1)),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step write_report {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"


rule write_scan_report:
    """Write the page that ranks the gene sets and links to the top ones' reports."""
    input:
        inputs_of("write_scan_report"),
        top_set_reports,
    output:
        shown(RESULT.report, "scan_page", "Analysis report (start here)"),
        shown(RESULT.provenance, "provenance", "Record: provenance"),
    log:
        "<logs>/{name}/write_scan_report.log",
    wildcard_constraints:
        name=SCANS,
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(3)),
    params:
        mglasso=mglasso,
        folder=folder,
    shell:
        "{params.mglasso} step write_scan_report {input.archives:q} "
        "--settings {input.settings:q} --out {params.folder:q} --log {log:q}"
