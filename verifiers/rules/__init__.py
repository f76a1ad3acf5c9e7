"""The static scans: Semgrep packs in `patterns/` and `audit/`, and the checks of plain text."""
