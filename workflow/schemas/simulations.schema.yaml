description: The simulation study. The defaults are the paper's; docs/simulations.md explains each key.
type: object
additionalProperties: false
properties:
  families:
    description: The graphs to draw from.
    type: array
    items: {enum: [chain, star, random, scale_free, block]}
    minItems: 1
    uniqueItems: true
    default: [chain, star]
  variables:
    description: The numbers of variables, p, as a list.
    type: array
    items: {type: integer, minimum: 3, maximum: 1000}
    minItems: 1
    uniqueItems: true
    default: [25, 50, 75, 100]
  sample_sizes: &sizes
    description: The numbers of samples in each group, n, as a list.
    type: array
    items: {type: integer, minimum: 8, maximum: 1000000}
    minItems: 1
    uniqueItems: true
    default: [50, 100, 150, 200, 250, 300, 350, 400, 450, 500, 550, 600]
  heterogeneous_sizes:
    <<: *sizes
    default: [100, 200, 300, 400, 500, 600]
  replications:
    description: The number of draws of each graph and size, B.
    type: integer
    minimum: 2
    default: 100
  seed: {type: integer, minimum: 0, default: 0}
  solvers:
    description: Algorithm 1 beside the Newton solver, for each family at the smallest p.
    type: object
    additionalProperties: false
    default: {}
    properties:
      sample_sizes:
        <<: *sizes
        default: [50, 500]
      c1: {type: number, exclusiveMinimum: 0, default: 1}
      c2:
        description: The values of C2, as a list.
        type: array
        items: {type: number, exclusiveMinimum: 0}
        minItems: 1
        uniqueItems: true
        default: [1, 0.1, 0.01]
      replications: {type: integer, minimum: 1, default: 5}
      max_iter: {type: integer, minimum: 1, default: 2000}
if:
  properties:
    families: {contains: {const: star}}
then:
  properties:
    variables:
      items:
        description: The star has a hub and 20 spokes. Give more variables, or leave it out of families.
        minimum: 21
