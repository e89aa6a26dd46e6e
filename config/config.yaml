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
