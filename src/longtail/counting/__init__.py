"""The K most frequent terms, exactly."""
