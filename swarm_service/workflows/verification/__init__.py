"""One verification: prepare, gate, falsify, judge."""
