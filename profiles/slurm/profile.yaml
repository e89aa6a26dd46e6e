# snakemake --profile profiles/slurm     (needs the `slurm` extra; see docs/clusters.md)
executor: slurm
jobs: 100
local-cores: 2
retries: 2  # each with twice the memory and run time
latency-wait: 60
config:
  batch_size: 250

# Uncomment if your cluster has no default:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
