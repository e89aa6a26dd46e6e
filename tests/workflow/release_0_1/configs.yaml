# README.md
datasets:
  arthritis:
    geo: GSE55457
    group_by: clinical status
    genes: {kegg: hsa05224}
---
# docs/inputs.md
datasets:
  arthritis:
    geo: GSE55457
    group_by: clinical status
    groups: {RA: rheumatoid arthritis, control: normal control}
    genes: {kegg: hsa05224}
---
# docs/report.md
datasets:
  webkb:
    figures: {seed: 1}
---
# docs/simulations.md
simulations:
  families: [chain, star]            # also random, scale_free, block
  variables: [25, 50, 75, 100]       # p: up to 1,000, and at least 21 for the star
  sample_sizes: [50, 100, 150, 200, 250, 300, 350, 400, 450, 500, 550, 600]
  heterogeneous_sizes: [100, 200, 300, 400, 500, 600]
  replications: 100
  seed: 0
  solvers:                           # Algorithm 1 beside Newton, at the smallest p
    sample_sizes: [50, 500]
    c1: 1
    c2: [1, 0.1, 0.01]
    replications: 5
    max_iter: 2000
---
# docs/tutorial-geo.md
datasets:
  arthritis:
    geo: GSE55457
    group_by: clinical status
    groups: {RA: rheumatoid arthritis, OA: osteoarthritis, control: normal control}
    genes: {kegg: hsa05224, most_variable: 30}
    subsampling: {replications: 20}
---
# config/README.md
datasets:
  tcga:
    table: data/TCGA_BRCA_Agilent_hsa05224.tsv
    group_by: er_status_ihc
    groups: {ER-positive: P, ER-negative: N}
    genes: {list: resources/table3_genes.tsv}
---
# config/README.md
datasets:
  liver:
    geo: GSE14520
    platform: GPL571
    annotation: GPL96
    group_by: tissue
    groups: {tumour: Liver Tumor Tissue, adjacent: Liver Non-Tumor Tissue}
    subject: {field: title, pattern: 'LCS-\d+'}
    genes: {gmt: data/wikipathways-20220310-gmt-Homo_sapiens.gmt, sets: WP4685}
---
# config/README.md
datasets:
  covid:
    geo: GSE164073
    group_by: infection
    covariates: tissue
    genes: {most_variable: 50}
---
# config/README.md
datasets:
  reuters:
    corpus: data/r8-test-stemmed.txt
    groups: [earn, acq, crude]
---
# config/README.md
datasets:
  gse25066:
    genes: {only: null}
    paper: null
  webkb: null
simulations: null
---
# config/config.yaml
# Each data set is one entry. config/README.md explains the keys.
datasets:
  gse25066:
    geo: GSE25066
    group_by: er_status_ihc
    groups: {ER-positive: P, ER-negative: N}
    genes: {kegg: hsa05224, only: resources/table3_genes.tsv}
    fit: {c1: 1.5, c2: 1, weights: equal, refit: false}
    subsampling: {sizes: [50, 75, 100, 125, 150, 175, 190], replications: 100}
    paper: resources/table1_gse25066.tsv

  webkb:
    corpus:
      - https://raw.githubusercontent.com/ayaabdelsalam91/Document-Similarities-Using-Dynamic-Programming-Alignment/9791ad9d88dafeb21236ea8cebbf9748f3e9eeab/datasets/webkb-test-stemmed.txt
      - http://web.ist.utl.pt/~acardoso/datasets/webkb-test-stemmed.txt
    sha256: 2ecc8135835fa2151080488524eaeda757e254160a93d21eac951b13357a0df9
    groups: [student, faculty]
    terms: 50
    fit: {c1: 2, c2: 1, weights: equal, refit: false}
    subsampling: {fractions: [1/2, 2/3, 3/4, 4/5, 5/6, 9/10], replications: 100}
    paper: resources/table2_webkb.tsv

# The paper's simulation study; null leaves it out. docs/simulations.md explains the keys.
simulations:
  families: [chain, star]
  variables: [25, 50, 75, 100]
  sample_sizes: [50, 100, 150, 200, 250, 300, 350, 400, 450, 500, 550, 600]
  replications: 100
