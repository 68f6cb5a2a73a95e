"""A bridge as its drawings give it: solid parts on bearings, by three-dimensional elasticity."""
