"""Files and folders as sources: found, opened, recognised, read and loaded."""
