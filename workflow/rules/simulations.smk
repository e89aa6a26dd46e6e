from mglasso.pipeline import simulation_plan as plan

PAPER_TABLES = project.locate("resources/tables4to8_paper.tsv")
of_study = lambda function: lambda w: function(STUDIES[w.study])
STUDY_SEED = of_study(lambda study: study["seed"])
SMALLEST_P = of_study(lambda study: min(study["variables"]))
simulated = lambda files, caption: report(
    files, caption=f"../report/simulations/{caption}.rst", category="{study}"
)


rule simulations:
    """The paper's simulation study."""
    input:
        plan.results_of("simulations", STUDIES["simulations"]),


rule demo_simulations:
    input:
        plan.results_of("demo_simulations", STUDIES["demo_simulations"]),


rule simulate:
    input:
        KERNELS,
    output:
        batch=plan.BATCH,
    log:
        "<logs>/{study}/simulate/{family}-{p}-{start}-{stop}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(
            megabytes=lambda w, input: int(w.p) ** 2 / 1000,
            minutes=lambda w, input: plan.batch_minutes(
                STUDIES[w.study], w.family, int(w.p), int(w.stop) - int(w.start)
            ),
        ),
    params:
        **step(
            "simulations.replicate",
            family=lambda w: w.family,
            p=lambda w: int(w.p),
            sample_sizes=lambda w: plan.sample_sizes(STUDIES[w.study], w.family),
            seed=STUDY_SEED,
            start=lambda w: int(w.start),
            stop=lambda w: int(w.stop),
        ),
    shell:
        RUN


rule gather_simulations:
    input:
        batches=lambda w: plan.batch_files(w.study, STUDIES[w.study], CONFIG.get("batch_size")),
        reference=PAPER_TABLES,
    output:
        archive=plan.SUMMARY,
        replications=simulated(plan.table("replications"), "replications"),
        means=simulated(plan.table("summary"), "summary"),
        comparison=simulated(plan.table("comparison"), "comparison"),
        rates=simulated(plan.table("rates"), "rates"),
        paper_tables=[simulated(plan.table(name), name) for name in plan.PAPER_TABLES],
    log:
        "<logs>/{study}/gather_simulations.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(20), minutes=per_input_mb(0.02)),
    params:
        **step("simulations.gather"),
    shell:
        RUN


rule compare_solvers:
    input:
        KERNELS,
    output:
        archive=plan.SOLVERS,
    log:
        "<logs>/{study}/compare_solvers/{family}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(minutes=lambda w, input: (SMALLEST_P(w) / 25) ** 2.5),
    params:
        **step(
            "simulations.compare_solvers",
            family=lambda w: w.family,
            p=SMALLEST_P,
            seed=STUDY_SEED,
            plan=of_study(lambda study: study["solvers"]),
        ),
    shell:
        RUN


rule gather_solvers:
    input:
        archives=lambda w: expand(plan.SOLVERS, study=w.study, family=STUDIES[w.study]["families"]),
    output:
        solvers=simulated(plan.table("solvers"), "solvers"),
        lagrangians=simulated(plan.table("lagrangians"), "lagrangians"),
    log:
        "<logs>/{study}/gather_solvers.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=per_input_mb(20)),
    params:
        **step("simulations.gather_solvers"),
    shell:
        RUN


rule tabulate_theory:
    output:
        table=simulated(plan.table("theory"), "theory"),
    log:
        "<logs>/{study}/tabulate_theory.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(
            megabytes=lambda w, input: max(STUDIES[w.study]["variables"]) ** 2 / 1000,
            minutes=lambda w, input: sum((p / 400) ** 4 for _, p in plan.cases(STUDIES[w.study])),
        ),
    params:
        **step("simulations.tabulate_theory", cases=of_study(plan.cases), seed=STUDY_SEED),
    shell:
        RUN


rule draw_family:
    input:
        archive=plan.SUMMARY,
        solvers=plan.SOLVERS,
    output:
        **{kind: simulated(plan.figure(f"{{family}}_{kind}"), kind) for kind in plan.FAMILY_FIGURES},
    log:
        "<logs>/{study}/draw_family/{family}.log",
    wildcard_constraints:
        family="(?!heterogeneous)[a-z_]*",
    conda:
        ENVIRONMENT
    resources:
        **needs(),
    params:
        **step("simulations.draw_family", family=lambda w: w.family, p=SMALLEST_P, seed=STUDY_SEED),
    shell:
        RUN


rule draw_study:
    input:
        archive=plan.SUMMARY,
        reference=PAPER_TABLES,
    output:
        **{name: simulated(plan.figure(name), name) for name in plan.STUDY_FIGURES},
    log:
        "<logs>/{study}/draw_study.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(),
    params:
        **step("simulations.draw_study"),
    shell:
        RUN
