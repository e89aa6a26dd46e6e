# What `snakemake demo` runs. The series and the corpus are generated from known networks;
# the breast cancer table is real, and comes with scikit-learn.
datasets:
  demo_series:
    geo: <results>/demo/inputs/generated_series_matrix.txt.gz
    annotation: <results>/demo/inputs/generated.annot.gz
    group_by: condition
    groups: [treated, control]
    genes:
      gmt: <results>/demo/inputs/generated.gmt
      sets: pathway
    subsampling: {replications: 10}

  demo_corpus:
    corpus: <results>/demo/inputs/generated_corpus.txt
    terms: 20
    subsampling: {replications: 10}

  demo_breast_cancer:
    table: <results>/demo/inputs/breast_cancer.tsv
    group_by: diagnosis
    subsampling: {replications: 10}

simulations:
  families: [chain]
  variables: [10, 25]
  sample_sizes: [100, 300, 600]
  heterogeneous_sizes: [200, 600]
  replications: 4
  solvers: {c2: [1], replications: 1}
