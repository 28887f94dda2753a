"""Single particles: the sieve class and the mass of one stone, cut out on black."""
