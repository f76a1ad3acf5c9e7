"""Plans as data: reading one, comparing its scopes, and describing where it stands."""
