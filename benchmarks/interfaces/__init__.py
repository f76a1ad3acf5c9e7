"""Each feature through each interface, on a usual input and on ones ten times larger."""
