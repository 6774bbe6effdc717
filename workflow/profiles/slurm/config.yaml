# pairbayes run my.yaml --profile slurm
# Add your site's partition and account with: --default-resources slurm_partition=NAME slurm_account=NAME
executor: slurm
jobs: 100
max-threads: 8
retries: 2 # Each retry doubles the memory and the time.
latency-wait: 60
rerun-incomplete: true
show-failed-logs: true # Or a message would stay in the log of its job.
