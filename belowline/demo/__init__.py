"""Made-up news sites for `belowline demo`."""
