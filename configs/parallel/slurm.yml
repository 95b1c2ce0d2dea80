# One SLURM job for each run. Give it as many cores as the objective's threads.
backend: submitit
slurm_time: "02:00:00"
slurm_cpus_per_task: 1
slurm_mem: 8G
