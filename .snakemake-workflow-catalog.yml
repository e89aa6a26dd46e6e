usage:
  mandatory-flags:
    desc: >-
      Install this repository's Python package beside Snakemake first (`pip install .` in a clone),
      since the workflow uses it to plan its jobs.
    flags: --keep-going
  software-stack-deployment:
    conda: true
    singularity: false
    singularity+conda: false
  report: true
