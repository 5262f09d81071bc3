.fairwing:
  image: python:3.13-bookworm
  variables:
    GIT_DEPTH: "0" # --since needs the history
    GIT_SUBMODULE_STRATEGY: normal
  before_script:
    - apt-get update && apt-get install -y clang-19 libclang-rt-19-dev llvm-19
    - pip install ./tools/fairwing

# Schedule it on a protected branch. No other branch can write its cache, which holds builds.
fuzz-nightly:
  extends: .fairwing
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  cache:
    key: fairwing-nightly
    paths: [.fairwing]
    when: always
  script:
    - fairwing fuzz --out .fairwing --time 50m --jobs auto
  artifacts:
    when: always
    expire_in: 1 day
    paths: [.fairwing]
    exclude: [".fairwing/.builds/**/*", ".fairwing/**/target/*"]

# Gives merge requests a copy without the builds. Any branch can replace it, so no night reads it.
fuzz-share:
  needs: [fuzz-nightly]
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
      when: always
  cache:
    key: fairwing-shared
    paths: [.fairwing]
    policy: push
    unprotect: true
  script:
    - test -d .fairwing

fuzz-merge-request:
  extends: .fairwing
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  cache:
    key: fairwing-shared
    paths: [.fairwing]
    policy: pull # or its own bugs would be known ones on its next run
    unprotect: true
  script:
    - rm -rf .fairwing/.builds
    - |
      fairwing findings .fairwing --json > known.json || echo '{"findings": []}' > known.json
      fairwing fuzz --out .fairwing --time 10m --jobs auto --since "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --baseline known.json
