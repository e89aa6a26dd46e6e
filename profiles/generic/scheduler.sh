#!/usr/bin/env bash
# scheduler.sh submit THREADS MEGABYTES MINUTES JOBSCRIPT | status ID | cancel ID...
set -euo pipefail

site_options=()           # added to every submission, such as (-q short -A my_account)
parallel_environment=smp  # SGE only: see `qconf -spl`

# Slurm and SGE may come with a qsub too, so PBS is the last guess.
scheduler=${MGLASSO_SCHEDULER:-$(
    if command -v bsub >/dev/null; then echo lsf
    elif command -v qconf >/dev/null; then echo sge
    elif command -v sbatch >/dev/null; then echo slurm
    else echo pbs; fi
)}
logs=logs/cluster
markers=.snakemake/succeeded

# Print the new job's ID.
enqueue() {
    local threads=$1 megabytes=$2 minutes=$3 script=$4
    set -- ${site_options[@]+"${site_options[@]}"}
    case $scheduler in
    pbs) qsub "$@" -V -N mglasso -j oe -o "$logs/" -l "walltime=$((minutes * 60))" \
        -l "select=1:ncpus=$threads:mem=${megabytes}mb" "$script" ;;
    sge) qsub "$@" -terse -V -cwd -N mglasso -j y -o "$logs/" -S /bin/sh \
        -pe "$parallel_environment" "$threads" \
        -l "h_rt=$((minutes * 60)),mem_free=$((megabytes / threads))M" "$script" ;;
    lsf) bsub "$@" -J mglasso -o "$logs/%J.log" -n "$threads" -W "$minutes" -M "${megabytes}MB" \
        -R "span[hosts=1] rusage[mem=${megabytes}MB]" <"$script" |
        sed -n 's/^Job <\([0-9]*\)>.*/\1/p' ;;
    slurm) sbatch "$@" --parsable --job-name mglasso --output "$logs/%j.log" --time "$minutes" \
        --cpus-per-task "$threads" --mem "$megabytes" "$script" | cut -d';' -f1 ;;
    *) echo "MGLASSO_SCHEDULER is $scheduler, but must be pbs, sge, lsf or slurm." >&2; exit 1 ;;
    esac
}

is_queued() {
    case $scheduler in
    pbs) qstat -f "$1" | grep -E 'job_state = [^CF]' ;;
    sge) qstat -j "$1" ;;
    lsf) bjobs -noheader -o stat "$1" | grep -E 'PEND|PROV|RUN|SUSP|WAIT' ;;
    slurm) squeue --noheader --jobs "$1" | grep . ;;
    esac >/dev/null 2>&1
}

# A job that the scheduler kills writes nothing, so success is a marker that only a whole job makes.
submit() {
    local script=$4 id
    mkdir -p "$logs" "$markers"
    rm -f "$script.done"
    printf '#!/bin/sh\nsh %s && touch %s\n' "$(quote "$script")" "$(quote "$script.done")" >"$script.job"
    id=$(enqueue "$1" "$2" "$3" "$script.job")
    ln -sf "$script.done" "$markers/$id"
    echo "$id"
}

quote() { printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }

# The pause is for a scheduler that missed one question, or a file system that lags.
status() {
    for pause in 0 "${MGLASSO_STATUS_PAUSE:-20}"; do
        sleep "$pause"
        if is_queued "$1"; then echo running; return; fi
        if [ -e "$markers/$1" ]; then echo success; return; fi
    done
    echo failed
}

cancel() {
    case $scheduler in
    pbs | sge) qdel "$@" ;;
    lsf) bkill "$@" ;;
    slurm) scancel "$@" ;;
    esac
}

"$@"
