"""What is known about each sample, field by field."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from mglasso.sources.names import choose, plain, tidy

if TYPE_CHECKING:
    from mglasso.sources.tables.table import Table


@dataclass
class Samples:
    """Named samples, each with any number of values in each field."""

    source: str
    names: list[str]
    fields: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    origins: dict[str, "Table"] = field(default_factory=dict)  # by the field's plain name
    _spellings: dict[str, str] = field(default_factory=dict)

    def add(self, key: str, sample: str, value: str) -> None:
        if key not in self._spellings:
            self._spellings[key] = self._spellings.setdefault(plain(key), tidy(key))
        values = self.fields.setdefault(self._spellings[key], {})
        if value := tidy(value):
            values.setdefault(sample, []).append(value)

    def has(self, key: str) -> bool:
        return plain(key) in self._spellings

    def values(self, key: str) -> dict[str, list[str]]:
        """Each sample's values in one field. Samples that have none are absent."""
        return self.fields[choose("sample field", key, self.fields, self.source)]
