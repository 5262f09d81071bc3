#!/usr/bin/env bash
# Written by `fairwing export`. Usage: run_program.sh SUFFIX INPUT... -- PROGRAM [ARGUMENT]...
# The program may refuse an input with any status. It fails the test by dying of a signal.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
file=$scratch/input$1
shift
inputs=()
while [[ $1 != -- ]]; do
  inputs+=("$1")
  shift
done
shift
[[ -x $1 ]] || { echo "there is no program $1"; exit 2; }
for input in "${inputs[@]}"; do
  cp "$input" "$file" || exit 2
  "${@//@@/$file}" <"$file"
  status=$?
  ((status <= 128 || status > 192)) || exit 1
done
