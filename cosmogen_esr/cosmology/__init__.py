"""Parameters, the dark-energy fluid, its background and growth, and the pre-test."""
