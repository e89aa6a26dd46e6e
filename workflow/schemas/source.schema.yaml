$schema: https://json-schema.org/draft/2020-12/schema
description: >-
  The keys of a data set's entry that say where its samples and variables come from.
  docs/inputs.md and docs/preparation.md explain them. A key set to null counts as absent.
type: object
anyOf:
  - required: [geo]
  - required: [table]
  - required: [corpus]
properties:
  geo:
    description: A GSE or GDS accession, or a local series matrix, family SOFT or GDS file.
    type: [string, "null"]
  table:
    description: A CSV, TSV, xlsx, Parquet, GCT or h5ad file.
    type: [string, "null"]
  corpus:
    description: Labelled lines, a table with a text column, a folder per class, or addresses to try in order.
    type: [string, array, "null"]
    items: {type: string, pattern: "^https?://"}
    minItems: 1
  sha256:
    description: The checksum that a downloaded corpus must have.
    type: [string, "null"]
    pattern: "^[0-9a-fA-F]{64}$"

  platform:
    description: Which platform to take from a series that has several.
    type: [string, "null"]
    pattern: "^[Gg][Pp][Ll][0-9]+$"
  annotation:
    description: A GPL accession or a local probe map, in place of the series' own; false keeps the probes.
    type: [string, boolean, "null"]
  organism:
    description: Whose genes these are (human, mouse, Homo sapiens, hsa), so that NCBI's gene table links their names.
    type: [string, "null"]
  counts:
    description: Raw RNA-seq counts. With geo, a local table in place of NCBI's; with table, true or false.
    type: [string, boolean, "null"]
  log2:
    description: Whether to take log2. auto is GEO2R's rule, and the default for GEO arrays.
    enum: [auto, true, false, null]
  compositional:
    description: Take centred log ratios. The default is true if every sample adds up to 1 or 100.
    type: [boolean, "null"]
  min_prevalence:
    description: The share of every group in which a part of a composition must be present. The default is 0.1.
    type: [number, "null"]
    minimum: 0
    maximum: 1
  missing_values:
    description: Numbers that stand for a missing value, such as 0 or -999. An empty list says that there are none.
    type: [number, array, "null"]
    items: {type: number}
  detection_limit:
    description: Gaps are values too low to measure, and are set to this number or to the lowest value in their group.
    anyOf:
      - type: [number, "null"]
      - const: lowest
  seed:
    description: Decides the random part of the values that fill gaps and a composition's zeros. The default is 0.
    type: [integer, "null"]
    minimum: 0
  screen_samples:
    description: false keeps outlying samples, and does not look for near copies.
    type: [boolean, "null"]

  sample_sheet:
    description: A table with one row per sample, matched to the data by name.
    type: [string, "null"]
  drop_unmatched:
    description: Go on although the data and the sample sheet each name samples that the other lacks.
    type: [boolean, "null"]
  id_column:
    description: The column of a table that names its rows, or none.
    type: [string, "null"]
  ignore:
    description: Columns of a table that are not variables.
    type: [string, array, "null"]
    items: {type: [string, integer]}
  worksheet:
    description: Which sheet of an xlsx workbook holds the table.
    type: [string, integer, "null"]
  layer:
    description: The layer of an AnnData file to read in place of X, or raw.
    type: [string, "null"]
  decimal:
    description: The decimal mark, for a table in which a number such as 1,234 could be read two ways.
    enum: [".", ",", null]

  group_by: &field
    description: A sample field, or a field and a regular expression that picks a part of it.
    type: [string, object, "null"]
    properties:
      field: {type: string}
      pattern: {type: string}
    required: [field, pattern]
    additionalProperties: false
  groups:
    description: The values to keep as groups, or each group's name with its spellings.
    type: [array, object, "null"]
    items: &value {type: [string, number, boolean]}
    additionalProperties: &values
      type: [string, number, boolean, array, "null"]
      items: *value
  keep:
    description: Keep only samples that have one of these values in every field named.
    type: [object, "null"]
    additionalProperties: *values
  exclude:
    description: Drop samples that have one of these values in any field named.
    type: [object, "null"]
    additionalProperties: *values
  subject: *field
  covariates:
    description: Sample fields, such as batch or age, whose effect is regressed out.
    type: [string, array, "null"]
    items: *field
  hidden_factors:
    description: How many leading principal components to regress out, for factors that were not measured.
    type: [integer, "null"]
    minimum: 0
  normal_scores:
    description: Replace each variable by the normal scores of its ranks within each group.
    type: [boolean, "null"]

  genes:
    description: Which variables to analyse. kegg, gmt and list add up; the other keys narrow.
    type: [object, "null"]
    additionalProperties: false
    properties:
      kegg:
        description: One or more KEGG pathways, such as hsa05224.
        type: [string, array, "null"]
        pattern: &pathway "^[a-z]{3,4}[0-9]{5}$"
        items: {type: string, pattern: *pathway}
      gmt:
        description: A GMT file of gene sets.
        type: [string, "null"]
      sets:
        description: The name or ID of one or more sets in the GMT file.
        type: [string, array, "null"]
        items: {type: string}
      list: &gene_list
        description: Symbols or Entrez IDs, or a file of them. A module column colours the figures.
        type: [string, array, "null"]
        items: {type: [string, integer]}
      only: *gene_list
      most_variable:
        description: Keep this many, by variance within groups.
        type: [integer, "null"]
        minimum: 2
      first:
        description: Keep this many, in the order of the data's probes or columns.
        type: [integer, "null"]
        minimum: 2

  text_column:
    description: The column that holds the documents, when the corpus is a table.
    type: [string, "null"]
  terms:
    description: How many terms to keep, those of highest entropy. The default is 50.
    type: [integer, "null"]
    minimum: 2
  stop_words:
    description: english, a list of words, or a file of them.
    type: [string, array, "null"]
    items: {type: [string, number, boolean]}
  stem:
    description: Reduce words to their Porter stems.
    type: [boolean, "null"]
