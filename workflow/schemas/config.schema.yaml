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
        fit:  # fit.schema.yaml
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
              items: {type: integer, minimum: 2}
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
              description: How many subsamples to draw at each size.
              type: integer
              minimum: 2
              default: 100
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
