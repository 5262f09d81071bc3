#!/usr/bin/env bash
# Written by `fairwing export`. Usage: run_program.sh SUFFIX INPUT... -- PROGRAM [ARGUMENT]...
# The program may refuse an input. It fails the test by dying of a signal, or by giving up before it
# has looked at the input, which says nothing about the bug.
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
  exec 9<"$file"
  "${@//@@/$file}" <&9 9<&-
  status=$?
  if ((status == 126 || status == 127)) ||
    { ((status)) && [[ -s $file && $* != *@@* ]] && grep -qx 'pos:.0' "/proc/$$/fdinfo/9"; }; then
    echo "$1 ended with status $status before it read its input"
    exit 2
  fi
  ((status <= 128 || status > 192)) || exit 1
done
