"""The words stage updates FastText, and counts each outlet's words."""
