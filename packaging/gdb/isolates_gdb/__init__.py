"""Reads isolates from memory alone. It calls no function, so it works on a core file too."""
