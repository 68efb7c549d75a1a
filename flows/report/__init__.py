"""The report stage writes the HTML report."""
