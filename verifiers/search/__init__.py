"""The search for inputs, in any language: seeds from the tests, their variations and runs."""
