#!/usr/bin/env bash
# Snakemake's cancel command can take no arguments of its own.
exec bash "$(dirname "$0")/scheduler.sh" cancel "$@"
