"""File formats. Each parses bytes into `Contents`, and is listed in `registry`."""
