"""A GEO record, whichever format it came in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mglasso.errors import InputError
from mglasso.sources.names import listing
from mglasso.sources.samples import Samples

if TYPE_CHECKING:
    from mglasso.sources.measurements import Measurements

Record = Mapping[str, list[str]]  # one sample's lines, by their names without "!Sample_"


class SeveralPlatforms(InputError):
    def __init__(self, series: str, platforms: list[str]) -> None:
        super().__init__(
            f"{series} is measured platform by platform. Choose one with the key platform: "
            f"{listing(platforms)}."
        )
        self.platforms = platforms


@dataclass(frozen=True)
class Series:
    """The samples of one platform. Their values are read only when asked for."""

    path: Path
    name: str
    title: str
    platform: str
    samples: Samples
    characteristics: list[str]  # the fields that the submitter named
    has_values: bool
    read_values: Callable[[], "Measurements"]
    has_platform_table: bool = False


def first(record: Record, key: str, default: str = "") -> str:
    return record[key][0] if record.get(key) else default


def on_platform(
    series: str, records: Mapping[str, Record], platform: str | None
) -> tuple[str, dict[str, Record]]:
    """The platform and its samples. One is never picked unasked from several."""
    platforms = sorted({first(record, "platform_id") for record in records.values()})
    if platform is None and len(platforms) > 1:
        raise SeveralPlatforms(series, platforms)
    if platform is not None and platform not in platforms:
        raise InputError(f"{series} has no samples on {platform}, only on {listing(platforms)}.")
    chosen = platform or platforms[0]
    return chosen, {
        name: record for name, record in records.items() if first(record, "platform_id") == chosen
    }


def describe_samples(series: str, records: Mapping[str, Record]) -> tuple[Samples, list[str]]:
    """The samples' fields, and which of them are characteristics."""
    samples = Samples(series, list(records))
    for name, record in records.items():
        for channel, suffix in (("", ""), ("_ch1", ""), ("_ch2", " ch2")):
            for cell in filter(None, record.get(f"characteristics{channel}", [])):
                # Each cell is read by its own key, since rows shift when a sample lacks one.
                key, colon, value = cell.partition(":")
                key, value = (key, value) if colon and key.strip() else ("characteristics", cell)
                samples.add(key + suffix, name, value)
    characteristics = list(samples.fields)
    lines = dict.fromkeys(line for record in records.values() for line in record)
    for line in (line for line in lines if not line.startswith("characteristics")):
        key = line.removesuffix("_ch1")
        key = f"sample_{key}" if samples.has(key) else key
        for name, record in records.items():
            for value in record.get(line, []):
                samples.add(key, name, value)
    return samples, characteristics
