# Plans on a pull request, and applies on merge. Copy it to .github/workflows/.
#
# Repository variables:
#   STACKDROP_ARCHIVE  the URL of a release archive
#   AWS_REGION         where stackdrop is installed
#   PLAN_ROLE          a role that GitHub's OIDC provider may assume, which can only read
#   APPLY_ROLE         one with UploadPolicy, which only the branch main may assume
name: Infrastructure
on:
  pull_request:
    paths: [infrastructure/**]
  push:
    branches: [main]
    paths: [infrastructure/**]
permissions:
  contents: read
  id-token: write
  pull-requests: write
jobs:
  stackdrop:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          aws-region: ${{ vars.AWS_REGION }}
          role-to-assume: ${{ github.event_name == 'push' && vars.APPLY_ROLE || vars.PLAN_ROLE }}
      - name: Install stackdrop
        env:
          ARCHIVE: ${{ vars.STACKDROP_ARCHIVE }}
        run: |
          curl --fail --silent --show-error --location "$ARCHIVE" | tar -xz -C "$RUNNER_TEMP"
          echo "$RUNNER_TEMP/stackdrop" >> "$GITHUB_PATH"
      - name: Plan
        if: github.event_name == 'pull_request'
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          # 3 means that there are changes.
          stackdrop plan infrastructure --stack prod --markdown > plan.md || [ $? -eq 3 ]
          gh pr comment "$NUMBER" --body-file plan.md --edit-last --create-if-none
      - name: Apply
        if: github.event_name == 'push'
        run: stackdrop apply infrastructure --stack prod --yes
