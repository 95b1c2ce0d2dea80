# Two workers on this machine. For a running cluster, replace the dask_ keys with
#   dask_address: tcp://SCHEDULER:8786
backend: dask
dask_host: 127.0.0.1
dask_dashboard_address: null
dask_n_workers: 2
dask_threads_per_worker: 1
