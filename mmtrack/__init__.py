"""Tracking for fixed cameras: arrays in, arrays out. Nothing here needs Prefect, Dask or Zarr."""
