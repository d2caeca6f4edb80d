"""The zarr store."""
