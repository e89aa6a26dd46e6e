"""How sure a fitted network is: subsampling, intervals and tests of differences."""
