#!/usr/bin/env bash
# Installs this copy of Fairwing beside the project's Python packages, and clang if it is missing.
set -euo pipefail

if ! command -v fairwing >/dev/null; then
  python3 -m pip install --quiet "$GITHUB_ACTION_PATH" || {
    echo "::error::Fairwing needs Python 3.11 or later. Run actions/setup-python before this action."
    exit 2
  }
fi
if ! fairwing doctor; then
  sudo apt-get update -qq
  sudo apt-get install -y -qq --no-install-recommends clang libclang-rt-dev llvm
  fairwing doctor
fi
