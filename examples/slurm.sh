#!/bin/bash
# A campaign that stops before each time limit, and requeues itself until it is done.
#
#   cosmogen-esr install    # once, on a node that has a network
#   sbatch examples/slurm.sh tensions --output runs/tensions --set max_complexity=13
#
#SBATCH --job-name=cosmogen-esr
#SBATCH --ntasks=128
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# Load the cluster's MPI and your Python environment here. All nodes must see the run's folder,
# and the cache: set COSMOGEN_ESR_CACHE if your home folder is not shared.

stop_and_requeue() {
    scancel --signal=TERM "$SLURM_JOB_ID" # this reaches the ranks, and not this script
    wait "$run"
    scontrol requeue "$SLURM_JOB_ID"
    exit
}
trap stop_and_requeue USR1

# In the background, since a shell runs no trap while it waits for a command in the foreground.
# Unless told, srun lets the other ranks wait until the time limit for one that has died.
srun --kill-on-bad-exit=1 cosmogen-esr run "$@" &
run=$!
wait "$run"
