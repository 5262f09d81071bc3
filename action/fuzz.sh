#!/usr/bin/env bash
# Fuzzes, and writes the results and the summary. The status is an output, for the last step.
set -euo pipefail

results=$(mktemp -d "$RUNNER_TEMP/fairwing.XXXXXX")
# The cache and the summary are of this folder, whatever `out` the project file has.
options=(--out .fairwing --time "$TIME" --jobs auto)
[[ $MODE == auto ]] && if [[ $BASE ]]; then MODE=pull-request; else MODE=nightly; fi

if [[ ! ${COMPARE:-false} =~ ^(true|false)$ ]]; then
  echo "::error::The input compare must be true or false."
  exit 2
fi

case $MODE in
nightly) ;;
pull-request)
  if [[ ! $BASE ]]; then
    echo "::error::The mode pull-request needs the event pull_request or merge_group."
    exit 2
  fi
  # The event's base can be older than the commit that GitHub has merged the branch into.
  if [[ ${BRANCH:-} && $(git rev-parse --quiet --verify 'HEAD^2') == "$BRANCH" ]]; then
    BASE=$(git rev-parse 'HEAD^1')
  fi
  options+=(--since "$BASE")
  # What the base has gained since the branch left it is no doing of the branch's.
  if [[ ${COMPARE:-false} == true ]]; then
    options+=(--against "$(git merge-base "$BASE" HEAD || echo "$BASE")")
  fi
  # What the cache holds was found on the branch that this one is to join.
  if fairwing findings .fairwing --json >"$results/baseline.json" 2>/dev/null; then
    options+=(--baseline "$results/baseline.json")
  fi
  ;;
*)
  echo "::error::The mode must be auto, pull-request or nightly."
  exit 2
  ;;
esac

words=()
while IFS= read -r word; do
  word=${word%$'\r'}
  [[ $word ]] && words+=("$word")
done <<<"$ARGUMENTS"

# A target's output could otherwise hold workflow commands.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
status=0 has_results=false
fairwing fuzz "${options[@]}" "${words[@]}" 2>&1 || status=$?
if fairwing status .fairwing --json >"$results/status.json" 2>/dev/null; then
  has_results=true
  fairwing findings .fairwing --json >"$results/findings.json"
  fairwing findings .fairwing --sarif >"$results/findings.sarif"
  fairwing report .fairwing -o "$results/report.html" 2>&1
fi
echo "::$token::"

python3 "$(dirname "$0")/summary.py" "$results" "$status"
printf '%s\n' "status=$status" "mode=$MODE" "results=$results" "has-results=$has_results" >>"$GITHUB_OUTPUT"
