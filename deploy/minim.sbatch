#!/usr/bin/env bash
# Runs minim under Slurm until its work is done, through any number of time limits:
#
#     sbatch --nodes=2 --gpus-per-node=4 minim.sbatch [FILE...] [FLAG...]
#
# The arguments go to `minim run`, and sbatch's own options outrank those below. One task a node is
# enough; more tasks divide the node's GPUs. With --gpus-per-task, give a --gpus-per-node that
# matches it. Set MINIM if minim is not on the PATH.
#
#SBATCH --job-name=minim
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --gpus-per-node=1
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

# Starting over at every requeue would never end.
if ((${SLURM_RESTART_COUNT:-0} > 0)); then
    for argument; do
        shift
        [[ $argument == --fresh ]] || set -- "$@" "$argument"
    done
fi

# Slurm warns only this shell of the time limit. The tasks save on SIGTERM.
out_of_time=false
trap 'out_of_time=true; scancel --signal=TERM "$SLURM_JOB_ID"' USR1

# A task that runs out of work, or fails, must not end the others.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=0 "${MINIM:-minim}" run "$@" &
step=$!
wait "$step"
status=$?
if "$out_of_time"; then
    # The signal cut that wait short.
    wait "$step"
    exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
