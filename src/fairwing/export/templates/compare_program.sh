#!/usr/bin/env bash
# Written by `fairwing export`.
# Usage: compare_program.sh STATUS OUTPUT SUFFIX INPUT -- PROGRAM [ARGUMENT]...
# The program must end with that status, and print what the file OUTPUT has.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
expected_status=$1 expected=$2 file=$scratch/input$3
cp "$4" "$file" || exit 2
shift 5
"${@//@@/$file}" <"$file" >"$scratch/printed"
status=$?
((status == expected_status)) || { echo "it ends with $status, not $expected_status"; exit 1; }
# Neither of these two paths is part of the result.
own_paths=$(printf '%s\n' "$file" "$1" | sed 's/[][\\.*^$|]/\\&/g; s/.*/s|&||g/')
LC_ALL=C sed -z "$own_paths" "$scratch/printed" | cmp - "$expected"
