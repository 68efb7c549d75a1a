"""Made-up news sites, and two nights of belowline on them."""
