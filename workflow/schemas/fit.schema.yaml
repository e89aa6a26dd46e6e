$schema: https://json-schema.org/draft/2020-12/schema
description: How a data set's network is fitted. With no keys, the fit tunes itself.
type: object
additionalProperties: false
properties:
  penalty:
    description: The Multiplicative Graphical Lasso (default) or the group graphical lasso.
    enum: [multiplicative, group]
  lam:
    description: A fixed λ (λ1 under the group penalty). Turns tuning off.
    type: [number, "null"]
    minimum: 0
  mu:
    description: A fixed μ (λ2 under the group penalty).
    type: [number, "null"]
    minimum: 0
  c1:
    description: Fixes λ at L·C1·√(log p / n), with n the smallest group. Turns tuning off.
    type: [number, "null"]
    minimum: 0
  c2:
    description: Fixes μ at C2·√(log p / n).
    type: [number, "null"]
    minimum: 0
  tuning:
    description: >-
      refit_ebic (default) looks for the true graph, ebic is the paper's criterion with the sample
      sizes restored, and cv looks for the best held-out likelihood.
    enum: [refit_ebic, ebic, cv]
  weights:
    description: Weight the groups by size (default), or equally as in the paper.
    enum: [size, equal]
  refit:
    description: Free the edge strengths of the ℓ1 shrinkage. By default only refit_ebic does.
    type: [boolean, "null"]
  stepwise:
    description: After refit_ebic's path, add and drop single edges (default true).
    type: boolean
  standardize:
    description: Scale each variable to unit variance within each group (default true).
    type: boolean
  ebic_gamma:
    description: EBIC's γ (default 0.5). A larger one gives fewer edges.
    type: number
    minimum: 0
  false_edges:
    description: >-
      How many false edges refit_ebic may expect among unrelated variables (default 0.05). A larger
      number gives more edges.
    type: number
    minimum: 0
  folds:
    description: Folds of cross-validation (default 5).
    type: integer
    minimum: 2
  seed:
    description: Seed that assigns samples to folds (default 0).
    type: integer
    minimum: 0
  tol:
    description: KKT residual at which the solver stops (default 1e-7).
    type: number
    minimum: 0
  max_iter:
    description: Most Newton steps in one solve (default 200).
    type: integer
    minimum: 1
