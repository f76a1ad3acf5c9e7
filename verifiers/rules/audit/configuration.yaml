rules:
  - id: install-script-downloads
    languages: [regex]
    severity: ERROR
    message: A script that runs when the package is installed reaches the network.
    metadata:
      added: &install '"(pre|post)?install" *: *"([^"\\]|\\.){0,500}(\b(curl|wget|nc) |https?://)'
    paths: {include: [package.json]}
    pattern-regex: *install

  - id: pipes-to-shell
    languages: [regex]
    severity: INFO
    message: A download is run without being checked.
    metadata:
      where: [product, tooling]
      added: &pipe '\b(curl|wget) [^|\n]{0,300}\| *(sudo )?(ba|z)?sh\b'
    pattern-regex: *pipe

  - id: sends-environment
    languages: [regex]
    severity: ERROR
    message: The whole environment is sent over the network.
    metadata:
      where: [product, test, tooling]
      added: &send '\b(printenv|env) *\|[^\n]{0,100}\b(curl|wget|nc) |\b(curl|wget) [^\n]{0,300}\$\((printenv|env)\b *[|)]'
    pattern-regex: *send
