"""From the files of an attempt to its verdict. The data is judged, not the exit status alone."""
