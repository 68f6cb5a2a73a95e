"""The two published studies, rerun beside the default methods."""
