#!/usr/bin/env bash
# Written by `fairwing export`. Usage: run_in.sh FOLDER COMMAND...
# Runs it in a temporary likeness of FOLDER, made of links. Relative paths lead to what they led to
# in the campaign, while a file that it makes there reaches neither the project nor the next test.
folder=$(cd "$1" && pwd -P) || exit 2
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch$folder" && cd "$scratch$folder" || exit 2
above=${folder%/}
while :; do
  find "$above/" -mindepth 1 -maxdepth 1 -exec ln -s -t "$scratch$above/" {} + 2>/dev/null
  [[ $above ]] || break
  above=${above%/*}
done
"$@"
