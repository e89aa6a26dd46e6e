# snakemake --profile profiles/generic   (needs the `cluster` extra; see docs/clusters.md)
# For PBS, SGE and LSF. Your site's queue or account goes into scheduler.sh.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  bash profiles/generic/scheduler.sh submit {threads} {resources.mem_mb} {resources.runtime}
cluster-generic-status-cmd: bash profiles/generic/scheduler.sh status
cluster-generic-cancel-cmd: cancel.sh
jobs: 100
local-cores: 2
retries: 2  # each with twice the memory and run time
latency-wait: 60
config:
  batch_size: 250
