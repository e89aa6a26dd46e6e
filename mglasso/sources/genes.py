"""Which gene each row measures, and every name by which that gene can be asked for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from mglasso.errors import InputError, listing
from mglasso.sources.annotation import ENSEMBL, Annotation, Names, classify, unversioned
from mglasso.sources.names import plain, tidy
from mglasso.sources.reading import open_text

Aliases = Mapping[str, Sequence[str]]

# Predicted genes, small RNAs and transcripts that lie within the gene that a probe is for.
_MINOR = re.compile(r"LOC\d+|MIR(\d|LET)(?!.*HG$).*|SNOR[AD]\d.*|.+-[IO]T\d+", re.IGNORECASE)
_REFERENCE = re.compile(f":({ENSEMBL.pattern})")
_LEAST_MATCH = 0.25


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


def name_key(name: str) -> str:
    return unversioned(name).casefold()


class NameIndex:
    """Finds variables by any of their names. A variable's label outranks another's alias."""

    def __init__(
        self, variables: Iterable[str], aliases: Aliases, labels: Mapping[str, str] | None = None
    ) -> None:
        self._exact = dict.fromkeys(variables)
        self._labelled: dict[str, list[str]] = defaultdict(list)
        self._aliased: dict[str, list[str]] = defaultdict(list)
        for variable in self._exact:
            self._labelled[name_key(labels[variable] if labels else variable)].append(variable)
            for key in {name_key(alias) for alias in aliases.get(variable, ())}:
                self._aliased[key].append(variable)

    def find(self, names: Iterable[str]) -> list[str]:
        """The variables that go by the first of a gene's names that any goes by."""
        for name in names:
            if name in self._exact:
                return [name]
            key = name_key(tidy(name))
            if found := self._labelled.get(key) or self._aliased.get(key):
                return found
        return []


def match_genes(
    names: Iterable[str],
    variables: Iterable[str],
    aliases: Aliases | None = None,
    other_aliases: Aliases | None = None,
) -> dict[str, str]:
    """Find genes among a data set's variables, by symbol, old symbol, Entrez ID or Ensembl ID.

    Parameters
    ----------
    names : iterable of str
        The genes to find, such as a gene set or another cohort's variables.
    variables : iterable of str
        The data set's variables.
    aliases : mapping, optional
        Each variable's other names, as in ``Dataset.aliases``.
    other_aliases : mapping, optional
        The other names of `names`. Their IDs are tried first, since symbols drift.

    Returns
    -------
    dict
        The variable of each name that has one.
    """
    index, matches = NameIndex(variables, aliases or {}), {}
    for name in names:
        others = classify((other_aliases or {}).get(name, ()))
        if found := index.find([*others.ensembl, *others.entrez, name, *others.symbols]):
            matches[name] = name if name in found else found[0]
    return matches


def _append(lists: dict[str, str], key: str, item: str) -> None:
    if (known := lists.setdefault(key, item)) != item and item not in known.split("|"):
        lists[key] = f"{known}|{item}"


def _items(lists: dict[str, str], key: str) -> list[str]:
    return lists[key].split("|") if key in lists else []


class GeneTable:
    """Links genes' names through their Entrez IDs: by an annotation first, and then by NCBI."""

    def __init__(self, annotation: Annotation | None = None) -> None:
        self.symbol: dict[str, str] = {}  # by Entrez ID
        self.gene_info = ""  # the name of NCBI's file, once it is read
        # Lists are kept as text, joined by |, which is built several times faster.
        self._own_names: dict[str, str] = {}
        self._ncbi_names: dict[str, str] = {}
        self._current: dict[str, str] = {}
        self._former: dict[str, str] = {}
        for names in dict.fromkeys(annotation.genes.values()) if annotation else ():
            if len(names.entrez) == 1 and len(names.symbols) <= 1:
                entrez = names.entrez[0]
                for name in (*names.ensembl, *names.symbols):
                    _append(self._own_names, entrez, name)
                    _append(self._current, name.casefold(), entrez)
                if names.symbols:
                    self.symbol.setdefault(entrez, names.symbols[0])

    def read_gene_info(self, path: Path) -> None:
        official: dict[str, str] = {}
        with open_text(path) as lines:
            for line in islice(lines, 1, None):
                try:
                    _, entrez, symbol, locus_tag, synonyms, references = line.split("\t", 6)[:6]
                except ValueError:
                    raise InputError(f"{path} is damaged. Delete it and run again.") from None
                names = [symbol] if locus_tag == "-" else [symbol, locus_tag]
                names += _REFERENCE.findall(references)
                for name in names:
                    _append(official, name.casefold(), entrez)
                if synonyms != "-":
                    names.append(synonyms)
                    for name in synonyms.casefold().split("|"):
                        _append(self._former, name, entrez)
                self._ncbi_names[entrez] = "|".join(names)
                self.symbol.setdefault(entrez, symbol)
        self._current = official | self._current
        self.gene_info = path.name

    def current(self, name: str) -> list[str]:
        """The genes that have this symbol or Ensembl ID now."""
        ids = _items(self._current, name_key(name))
        if len(ids) < 2:
            return ids
        return [gene for gene in ids if name in self._names(gene)] or ids  # a fly's b is not its B

    def former(self, name: str) -> list[str]:
        """The genes that once had this symbol, if none has it now."""
        return [] if (key := name_key(name)) in self._current else _items(self._former, key)

    def aliases(self, entrez: str) -> list[str]:
        """A gene's names, but for old ones that other genes have had too."""
        names = self._names(entrez)
        return [n for n in names if entrez in self.current(n) or self.former(n) == [entrez]]

    def _names(self, entrez: str) -> list[str]:
        return _items(self._own_names, entrez) + _items(self._ncbi_names, entrez)

    def main(self, ids: Sequence[str]) -> list[str]:
        """The genes without the minor ones, and without IDs that NCBI has withdrawn."""
        unknown = "LOC0" if self.gene_info else ""
        return [i for i in ids if not _MINOR.fullmatch(self.symbol.get(i, unknown))] or list(ids)

    def label(self, names: Names) -> str:
        """The symbol of a gene that may be known only by its IDs. Empty if there is none."""
        ids = names.entrez or [gene for name in names.ensembl for gene in self.current(name)]
        symbols = names.symbols or [self.symbol[i] for i in self.main(ids) if i in self.symbol]
        return ";".join(symbols[: 3 if len(symbols) == len(names.entrez) else 1])


@dataclass
class Identities:
    """Rows of one key are one variable. A row without a key measures no single gene."""

    table: GeneTable
    key_of: dict[str, str] = field(default_factory=dict)
    names: dict[str, Names] = field(default_factory=dict)  # by key
    labels: dict[str, str] = field(default_factory=dict)  # by key, and not yet unique
    unused: list[tuple[Names, str]] = field(default_factory=list)  # genes without a row, and why
    renamed: dict[str, str] = field(default_factory=dict)  # today's symbols, by key
    note: str = ""

    def aliases(self, names: Names) -> list[str]:
        return [*names.all(), *(alias for i in names.entrez for alias in self.table.aliases(i))]

    def reasons(self) -> dict[str, str]:
        """Why each gene that the file holds has no row, under each of its names."""
        unused = ((self.aliases(names), reason) for names, reason in reversed(self.unused))
        return {name_key(name): reason for names, reason in unused for name in names}

    def aliases_of(self, key: str) -> list[str]:
        return [key, *self.aliases(self.names[key])]

    def index(self) -> NameIndex:
        """Finds keys. The symbols that the data shows outrank those that NCBI gives."""
        return NameIndex(self.names, {key: self.aliases_of(key) for key in self.names}, self.labels)


def is_probe_map(annotation: Annotation, rows: list[str], *, may_be_genes: bool) -> bool:
    """Whether the rows are the annotation's probes, and not its genes. They must be either."""
    as_probes = sum(unversioned(row) in annotation.genes for row in rows)
    linked = [names for names in annotation.genes.values() if names.entrez and may_be_genes]
    genes = {name_key(name) for names in linked for name in names.all()}
    as_genes = sum(name_key(row) in genes for row in rows)
    # A map may cover only a few genes of interest, so the shorter of the two lists is the base.
    if (found := max(as_probes, as_genes)) < _LEAST_MATCH * min(len(rows), len(annotation.genes)):
        raise InputError(
            f"{annotation.name} matches only {found:,} of the data's {len(rows):,} IDs "
            f"({found / len(rows):.1%}). The data has {listing(rows, 3)}; the annotation has "
            f"{listing(annotation.genes, 3)}. Name the right platform or probe map with the key "
            "annotation."
        )
    return as_probes > as_genes or not any(names.entrez for names in linked)


def identify_probes(rows: list[str], annotation: Annotation, table: GeneTable) -> Identities:
    """Probes of one gene share a key. One of several genes has none: it would make a false edge."""
    found, several = Identities(table), 0
    for row in rows:
        names = annotation.genes.get(unversioned(row), Names())
        if gene := _only_gene(names, table):
            found.key_of[row] = key = gene.all()[0]
            found.names[key] = found.names.get(key, gene).union(gene)
        if len(names.entrez) > 1 or len(names.symbols) > 1:
            several += not gene
            symbols = listing(names.symbols or [table.symbol.get(i, i) for i in names.entrez], 4)
            found.unused.append((names, f"measured only on probes of several genes ({symbols})"))
    _add_entrez_ids(found)
    for key, names in found.names.items():
        found.labels[key] = table.label(names) or key
    found.note = (
        f"By {annotation.name}, {len(found.key_of):,} probes were averaged into "
        f"{len(found.names):,} genes. Probes of several genes ({several:,}) and of none "
        f"({len(rows) - len(found.key_of) - several:,}) were left out."
    )
    return found


def _only_gene(names: Names, table: GeneTable) -> Names | None:
    symbols = tuple(s for s in names.symbols if not _MINOR.fullmatch(s)) or names.symbols
    ids = table.main([i for i in names.entrez if f"LOC{i}" not in names.symbols] or names.entrez)
    if len(ids) == 1:
        return Names((ids[0],), symbols=symbols * (len(symbols) == 1))
    if len(symbols) == 1 and len(names.symbols) >= len(names.entrez):
        known = [gene for gene in table.current(symbols[0]) if gene in ids or not ids]
        return Names(tuple(known) * (len(known) == 1), symbols=symbols)
    return Names(ensembl=names.ensembl) if len(names.all()) == len(names.ensembl) == 1 else None


def identify_genes(genes: Mapping[str, Names], table: GeneTable) -> Identities:
    """Rows that are genes already stay apart, and those known only by an ID get their symbol."""
    found = Identities(table, {row: row for row in genes}, dict(genes))
    found.labels = {row: table.label(names) or row for row, names in genes.items()}
    _add_entrez_ids(found)
    return found


def _add_entrez_ids(found: Identities) -> None:
    table, lacking = found.table, [key for key, names in found.names.items() if not names.entrez]
    for key in lacking:
        names = found.names[key]
        ids = table.main([gene for name in names.ensembl for gene in table.current(name)])
        ids = ids or [gene for name in names.symbols for gene in table.current(name)]
        found.names[key] = names._replace(entrez=tuple(ids)) if ids else names
    # An old symbol counts only if it has stood for one gene, which no other row may be. Its letter
    # case must agree too, or a column of ages would be the gene once called AGE.
    former = {
        key: ids[0]
        for key in lacking
        for symbol in found.names[key].symbols[:1]
        if not found.names[key].entrez
        and len(ids := table.former(symbol)) == 1
        and symbol in table.aliases(ids[0])
    }
    claims = Counter(
        [*former.values(), *(i for names in found.names.values() for i in names.entrez)]
    )
    for key, entrez in former.items():
        if claims[entrez] == 1:
            found.names[key] = found.names[key]._replace(entrez=(entrez,))
            found.renamed[key] = table.symbol[entrez]


def unique_labels(labels: list[str], ids: list[str]) -> list[str]:
    """Tell genes that share a symbol apart by their IDs."""
    counts = Counter(labels)
    return [
        f"{label} ({id_})" if counts[label] > 1 and label != id_ else label
        for label, id_ in zip(labels, ids, strict=True)
    ]
