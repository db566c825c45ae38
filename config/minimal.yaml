# Alert only: nothing is ever written to the state.
# Try it with `reconciler run --config minimal.yaml --dry-run`.
targets:
  - name: prod
    state: s3://example-terraform/prod/terraform.tfstate

sinks:
  # ${NAME} is filled from the environment, which keeps secrets out of this file.
  - type: slack
    url: ${SLACK_WEBHOOK_URL}
