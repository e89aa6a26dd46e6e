"""From GEO series, tables and corpora to one labelled table."""
