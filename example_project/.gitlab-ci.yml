model-gates:
  image: python:3.15
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # Write it here: a pipeline that runs in a fork gets none of this project's CI/CD variables.
    MODELGATE_URL: ""
  before_script:
    - pip install "pytest-modelgate[example] @ ${MODELGATE_URL:?in .gitlab-ci.yml, set this to the git+https URL of pytest-modelgate}"
  script:
    # The target branch's baselines are the bar.
    - TARGET="$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - git fetch origin "+refs/heads/$TARGET:refs/remotes/origin/$TARGET"
    - >-
      pytest --modelgate-baseline-ref="origin/$TARGET"
      --modelgate-report=reports/gates.html
      --junitxml=reports/junit.xml
  artifacts:
    when: always
    expose_as: Model gates
    paths:
      - reports/gates.html
    reports:
      junit: reports/junit.xml
