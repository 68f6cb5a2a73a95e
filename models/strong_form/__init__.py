"""Al-Adly and Kripakaran's method: a deep network on the plate's strong form."""
