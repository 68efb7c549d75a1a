"""The command line. It parses and prints, and leaves the work to `belowline.services`."""
