from mglasso.estimation.fitting import fit_dataset as fit_dataset
