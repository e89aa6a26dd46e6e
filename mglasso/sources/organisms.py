"""The organisms for which NCBI keeps a gene table of their own."""

from dataclasses import dataclass

from mglasso.sources.names import plain


@dataclass(frozen=True)
class Organism:
    name: str  # as in the name of NCBI's file
    folder: str  # in which NCBI keeps that file
    common_name: str
    kegg: str
    ensembl: str  # how its genes' IDs start


HUMAN = Organism("Homo_sapiens", "Mammalia", "human", "hsa", "ENSG")
ORGANISMS = (
    HUMAN,
    Organism("Mus_musculus", "Mammalia", "mouse", "mmu", "ENSMUSG"),
    Organism("Rattus_norvegicus", "Mammalia", "rat", "rno", "ENSRNOG"),
    Organism("Bos_taurus", "Mammalia", "cow", "bta", "ENSBTAG"),
    Organism("Sus_scrofa", "Mammalia", "pig", "ssc", "ENSSSCG"),
    Organism("Canis_familiaris", "Mammalia", "dog", "cfa", "ENSCAFG"),
    Organism("Pan_troglodytes", "Mammalia", "chimpanzee", "ptr", "ENSPTRG"),
    Organism("Gallus_gallus", "Non-mammalian_vertebrates", "chicken", "gga", "ENSGALG"),
    Organism("Danio_rerio", "Non-mammalian_vertebrates", "zebrafish", "dre", "ENSDARG"),
    Organism("Xenopus_tropicalis", "Non-mammalian_vertebrates", "frog", "xtr", "ENSXETG"),
    Organism("Drosophila_melanogaster", "Invertebrates", "fly", "dme", "FBgn"),
    Organism("Caenorhabditis_elegans", "Invertebrates", "worm", "cel", "WBGene"),
    Organism("Saccharomyces_cerevisiae", "Fungi", "yeast", "sce", ""),
    Organism("Arabidopsis_thaliana", "Plants", "arabidopsis", "ath", ""),
)


def find_organism(name: str) -> Organism | None:
    """The organism of this common name, Latin name or KEGG code."""
    wanted = plain(name).replace(" ", "_")
    return next((o for o in ORGANISMS if wanted in (o.name.lower(), o.common_name, o.kegg)), None)
