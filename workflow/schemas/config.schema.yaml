$schema: https://json-schema.org/draft/2020-12/schema
description: config/README.md explains every key.
type: object
additionalProperties: false
properties:
  datasets:
    description: Each data set's name, with its entry below it.
    type: object
    default: {}
    propertyNames:
      description: A data set's name holds only letters, digits, _, - and dots.
      pattern: '^\w[\w.-]*$'
    additionalProperties:
      type: object
      additionalProperties: false
      properties:  # with those of source.schema.yaml
        fit:  # filled in from mglasso.FitSettings
          default: {}
        subsampling:
          description: Settings of the subsampling, or false to skip it.
          type: [object, boolean]
          default: {}
          additionalProperties: false
          properties:
            sizes:
              description: Samples to draw from each group, as a list of whole numbers.
              type: array
              minItems: 1
              items:
                description: A subsample holds at least 8 samples of each group.
                type: integer
                minimum: 8
            fractions:
              description: Shares of each group to draw, as a list such as [1/2, 0.75].
              type: array
              minItems: 1
              items:
                description: A fraction lies between 0 and 1, such as 1/2 or 0.75.
                type: [number, string]
                pattern: '^\d+ */ *[1-9]\d*$'
                exclusiveMinimum: 0
                exclusiveMaximum: 1
            replications:
              description: Subsamples at each size. The default is 100 at one half and 10 at the others.
              type: integer
              minimum: 2
            seed: &seed {type: integer, minimum: 0, default: 0}
        differences:
          description: Settings of the test of differences, or false to skip it.
          type: [object, boolean]
          default: {}
          additionalProperties: false
          properties:
            seed: *seed
        figures:
          type: object
          default: {}
          additionalProperties: false
          properties:
            seed: *seed
        paper:
          description: A table of published values to set beside subsampling.tsv.
          type: string
        matrices:
          description: Whether to write matrices/. By default it is written up to 2,000 variables.
          type: boolean
        known_interactions:
          description: A table whose first two columns are pairs of genes. Such edges are marked.
          type: string
        known_weight:
          description: Multiplies the penalty of the known interactions, so 0.5 halves it. The default is 1.
          type: number
          exclusiveMinimum: 0
          maximum: 1
        scan:
          description: Test every gene set of a collection, and analyse the top ones.
          type: object
          additionalProperties: false
          properties:
            gmt:
              description: A GMT file of the gene sets.
              type: string
            kegg:
              description: KEGG's code for an organism, such as hsa, to test all its pathways.
              type: string
              pattern: '^[a-z]{3,4}$'
            top:
              description: How many of the top sets get a full analysis. The default is 3.
              type: integer
              minimum: 0
              default: 3
            min_genes:
              description: Leave out sets with fewer genes in the data. The default is 10.
              type: integer
              minimum: 2
              default: 10
            max_genes:
              description: Leave out sets with more genes in the data. The default is 500.
              type: integer
              minimum: 2
              default: 500
            seed: *seed
        validate_in:
          description: The name of another data set, in which the findings are checked.
          type: string
        validate_groups:
          description: Each group's name in that data set, where the names differ.
          type: object
          additionalProperties: {type: [string, number]}
  simulations: {}  # simulations.schema.yaml
  batch_size:
    description: Replications in one job. It never changes a result.
    type: integer
    minimum: 1
  mirror:
    description: A folder or base URL that holds the inputs, used in place of the internet.
    type: string
  pathvars:
    description: Other folders for results, logs and downloads.
    type: object
