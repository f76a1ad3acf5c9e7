# Add to .gitlab-ci.yml, and set SWARM_SOURCE to the git URL of Swarm.
# To use a farm, also set the CI/CD variables SWARM_URL and SWARM_TOKEN (masked).
swarm:
  image: python:3.12
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  before_script:
    - pip install --quiet "git+$SWARM_SOURCE"
  script:
    - swarm ci --reports swarm-reports
  artifacts:
    when: always
    expose_as: Swarm report
    paths: [swarm-reports/swarm.html]
    reports:
      junit: swarm-reports/swarm.xml
