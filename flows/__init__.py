"""What runs where, and when: Prefect flows, the Dask runner and the command line."""
