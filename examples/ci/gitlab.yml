fuzz:
  image: python:3.13-bookworm
  variables:
    GIT_DEPTH: "0" # --since needs the history
    GIT_SUBMODULE_STRATEGY: normal
    POLICY: pull-push
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      variables:
        POLICY: pull # or its own bugs would be known ones on its next run
  cache:
    key: fairwing
    paths: [.fairwing]
    policy: $POLICY
    when: always
    unprotect: true # lets merge requests read what the default branch has saved
  before_script:
    - apt-get update && apt-get install -y clang-19 libclang-rt-19-dev llvm-19
    - pip install ./tools/fairwing
  script:
    - |
      if [ -n "$CI_MERGE_REQUEST_DIFF_BASE_SHA" ]; then
        fairwing findings .fairwing --json > known.json || echo '{"findings": []}' > known.json
        fairwing fuzz --out .fairwing --time 10m --jobs auto --since "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --baseline known.json
      else
        fairwing fuzz --out .fairwing --time 50m --jobs auto
      fi
