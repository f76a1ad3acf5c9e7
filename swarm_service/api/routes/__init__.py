"""Each module here has a `router`. Its paths need a token, but for those it lists in `PUBLIC`."""
