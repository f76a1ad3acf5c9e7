"""TypeScript and JavaScript: Vitest, Jest, Mocha and `node:test`, driven by a probe in Node."""
