"""The file formats of NCBI's Gene Expression Omnibus."""
