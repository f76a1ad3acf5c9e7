"""The most that one verification takes. The command line loads this, so it imports nothing."""

DIFF_BYTES = 16 * 2**20
CHANGED_FILES = 20_000
RIVALS = 32
GOAL_CHARACTERS = 200_000
POLICY_BYTES = 2**20
NAMED_TESTS = 20_000
SCOPE_PATTERNS = 1_000
