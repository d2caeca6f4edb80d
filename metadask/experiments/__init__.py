"""The published studies as short declarations."""
