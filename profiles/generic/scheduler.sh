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

# Only the scheduler's own word ends a job. After an outage, or LSF's UNKWN and ZOMBI, the job may
# still be writing, and a retry would run beside it.
has_ended() {
    local reply code=0 ended
    case $scheduler in
    pbs) ended='job_state = [CF]|Unknown Job Id|Job has finished'
        reply=$(qstat -f "$1" 2>&1) || code=$? ;;
    sge) ended='jobs do not exist'
        reply=$(qstat -j "$1" 2>&1) || code=$? ;;
    lsf) ended='^ *(DONE|EXIT)|> is not found'
        reply=$(bjobs -noheader -o stat "$1" 2>&1) || code=$? ;;
    slurm) ended='Invalid job id'
        reply=$(squeue --noheader --jobs "$1" 2>&1) || code=$? ;;
    esac
    # A command that is not installed will never answer, so waiting for it would never end.
    if [[ $code == 127 || $code$reply == 0 ]] || grep -qE "$ended" <<<"$reply"; then return; fi
    if [[ $code != 0 ]]; then echo "No news of job $1, which may still run: $reply" >&2; fi
    # SGE keeps a job that could not start, in the state Eqw, until someone deletes it.
    if [[ $scheduler$code == sge0 && $(qstat | awk -v id="$1" '$1 == id {print $5}') == *E* ]]; then
        grep 'error reason' <<<"$reply" >&2
        qdel "$1" >&2
        return
    fi
    return 1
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

status() {
    if ! has_ended "$1"; then echo running; return; fi
    # The marker of a job that has just ended may not have reached this machine's file system yet.
    [ -e "$markers/$1" ] || sleep "${MGLASSO_STATUS_PAUSE:-20}"
    if [ -e "$markers/$1" ]; then echo success; else echo failed; fi
}

cancel() {
    case $scheduler in
    pbs | sge) qdel "$@" ;;
    lsf) bkill "$@" ;;
    slurm) scancel "$@" ;;
    esac
}

"$@"
