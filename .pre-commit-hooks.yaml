- id: swarm
  name: swarm
  description: Try to prove the branch wrong before it is pushed.
  entry: swarm ci
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: 3.2.0
