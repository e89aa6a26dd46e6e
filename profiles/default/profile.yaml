# Applies to every run, and overrides the same keys of a --profile.
keep-going: true  # one broken data set or download leaves the others to finish
rerun-incomplete: true
scheduler: greedy  # the default starts an ILP solver at every step
resources:
  download_slots: 2  # NCBI and KEGG limit how fast one client may ask
