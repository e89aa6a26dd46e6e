"""Damaged files give a clear error or a right table: never a traceback or a shorter one."""

import gzip
from contextlib import suppress
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from mglasso.errors import InputError
from mglasso.sources.annotation import read_annotation
from mglasso.sources.corpus import read_corpus
from mglasso.sources.geo import read_series
from mglasso.sources.load import load_dataset
from tests.sources.examples import PROBES, STATUS, VALUES, family, frame, matrix, platform_table

CORPUS = "".join(f"{status}\tone two {'three ' * i}two\n" for i, status in enumerate(STATUS))
JUNK = [b"\t", b"\n", b"\r", b'"', b"\0", b"\xff", b"!", b"^", b"#", b",", b";", b"x", b" ", b""]


def damage(text):
    """One fault in a file's structure. A digit that turns into another is beyond any reader."""
    data = text.encode()
    lines, packed = data.splitlines(keepends=True), gzip.compress(data, mtime=0)
    place, line = st.integers(0, len(data) - 1), st.integers(0, len(lines) - 1)
    within = st.integers(0, len(packed) - 1)
    breaks = st.sampled_from([i for i, byte in enumerate(data) if byte in b"\t\n"])
    return st.one_of(
        place.map(lambda i: data[:i]),
        st.builds(lambda i, junk: data[:i] + junk + data[i:], place, st.sampled_from(JUNK)),
        breaks.map(lambda i: data[:i] + data[i + 1 :]),
        line.map(lambda i: b"".join(lines[:i] + lines[i + 1 :])),
        line.map(lambda i: b"".join(lines[: i + 1] + lines[i:])),
        within.map(lambda i: packed[:i]),
        within.map(lambda i: packed[:i] + bytes([packed[i] ^ 16]) + packed[i + 1 :]),
    )


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("damaged"), count()

    def save_bytes(content):
        (path := folder / f"{next(numbers)}.txt").write_bytes(content)
        return path

    return save_bytes


@settings(max_examples=400)
@given(content=damage(matrix()))
def test_a_damaged_matrix(save, content):
    with suppress(InputError):
        values = read_series(save(content)).read_values().values
        assert_array_equal(list(dict.fromkeys(map(tuple, values))), VALUES)  # a row may repeat


@settings(max_examples=150)
@given(content=damage(family()))
def test_a_damaged_family_file(save, content):
    with suppress(InputError):
        series = read_series(save(content))
        data = series.read_values()
        rows = data.rows([data.variables.index(probe) for probe in PROBES]).values
        # A garbled probe ID or sample leaves a gap, which the rule for missing values reports.
        known = ~np.isnan(rows)
        assert len(series.samples.names) == 20 and known.sum() >= VALUES.size - len(PROBES)
        assert_array_equal(rows[known], VALUES[known])


@settings(max_examples=400)
@given(content=damage(platform_table()))
def test_a_damaged_annotation(save, content):
    with suppress(InputError):
        assert len(read_annotation(save(content)).genes) >= len(PROBES)


@settings(max_examples=200)
@given(content=damage(CORPUS))
def test_a_damaged_corpus_loses_no_line_that_it_still_has(save, content):
    with suppress(InputError):
        _, texts = read_corpus(save(content), {})
        text = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
        assert len(texts) == sum(bool(line.strip()) for line in text.splitlines())


@settings(max_examples=400)
@given(data=st.data())
def test_any_damaged_input_gives_an_error_or_a_sound_dataset(save, data):
    clean = {"geo": matrix(), "annotation": platform_table(), "corpus": CORPUS}
    clean |= dict.fromkeys(["table", "sample_sheet"], frame().to_csv(index=False))
    key = data.draw(st.sampled_from(list(clean)))
    entry = {key: (path := save(data.draw(damage(clean[key]))))}
    if key not in ("corpus", "table"):
        entry = {"geo": save(matrix().encode()), "annotation": False} | entry
    with suppress(InputError):
        dataset = load_dataset(entry | {"group_by": "label" if key == "corpus" else "status"}, path)
        assert np.isfinite(dataset.values).all() and min(dataset.sample_sizes) >= 8
        assert dataset.values.shape == (len(set(dataset.samples)), len(set(dataset.variables)))
