# One Slurm job per shard. It needs the `slurm` extra, and an `out` directory that every node can see.
# Override any key as in hydra.launcher.partition=gpu or hydra.launcher.gpus_per_node=1.
defaults:
  - submitit_slurm

name: jaxwalk
# Slurm rejects conflicting requests for one resource, so each default applies only if its alternatives are unset.
cpus_per_task: ${default_unless:8,${.cpus_per_gpu}}
mem_gb: ${default_unless:4,${.mem_per_gpu},${.mem_per_cpu}}
timeout_min: 240
# A job that runs out of time is queued again, and resumes from its last checkpoint.
max_num_timeout: 10
setup:
  # From Slurm 22.05 to 23.02, srun does not inherit --cpus-per-task from sbatch.
  - if [ -n "$SLURM_CPUS_PER_TASK" ]; then export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK; fi
