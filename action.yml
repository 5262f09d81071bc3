name: Fairwing
description: Fuzz a project's targets, aiming at the lines that a pull request changes.

inputs:
  mode:
    description: >-
      pull-request aims at the change and passes over known bugs; nightly fuzzes everything and
      saves the corpus; auto goes by the event.
    default: auto
  time:
    description: For all the targets together.
    default: 10m
  compare:
    description: >-
      In a pull request, also fail on a result that differs from the base's. Use it where the change
      is meant to keep behaviour, such as for pull requests with a certain label.
    default: "false"
  arguments:
    description: More words for `fairwing fuzz`, one on each line. With none, fairwing.toml is used.
    default: ""
  working-directory:
    description: Where to run it.
    default: .
  cache-name:
    description: Tells apart the campaigns of two uses of this action in one repository.
    default: fairwing
  upload-sarif:
    description: Send the findings to code scanning.
    default: "false"
  upload-report:
    description: Keep the report as an artifact. It holds source code and failing inputs.
    default: "false"

outputs:
  status:
    description: The exit status of `fairwing fuzz`.
    value: ${{ steps.fuzz.outputs.status }}
  results:
    description: A folder with findings.json, findings.sarif, status.json and report.html.
    value: ${{ steps.fuzz.outputs.results }}

runs:
  using: composite
  steps:
    - name: Install Fairwing
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install.sh"'
    - name: Restore the campaigns
      uses: actions/cache/restore@v5
      with:
        path: ${{ inputs.working-directory }}/.fairwing
        # A re-run has the same run id, and a key can be saved only once.
        key: ${{ inputs.cache-name }}--${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ inputs.cache-name }}--
    - name: Fuzz
      id: fuzz
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        MODE: ${{ inputs.mode }}
        TIME: ${{ inputs.time }}
        COMPARE: ${{ inputs.compare }}
        ARGUMENTS: ${{ inputs.arguments }}
        BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        BRANCH: ${{ github.event.pull_request.head.sha }}
      run: '"$GITHUB_ACTION_PATH/action/fuzz.sh"'
    # A pull request saves nothing, or its own bugs would be known ones on its next run.
    - name: Save the campaigns
      if: steps.fuzz.outputs.mode == 'nightly'
      uses: actions/cache/save@v5
      with:
        path: ${{ inputs.working-directory }}/.fairwing
        key: ${{ inputs.cache-name }}--${{ github.run_id }}-${{ github.run_attempt }}
    - name: Upload the findings
      if: inputs.upload-sarif == 'true' && steps.fuzz.outputs.has-results == 'true'
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.fuzz.outputs.results }}/findings.sarif
        category: ${{ inputs.cache-name }}
    - name: Upload the report
      if: inputs.upload-report == 'true' && steps.fuzz.outputs.has-results == 'true'
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.cache-name }}-report-${{ github.run_attempt }}
        path: ${{ steps.fuzz.outputs.results }}
    - name: Give the verdict
      shell: bash
      env:
        STATUS: ${{ steps.fuzz.outputs.status }}
      run: exit "$STATUS"
