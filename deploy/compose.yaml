# One target, configured by variables from the shell or from a .env file beside this one:
#   RECONCILER_STATE=s3://example-terraform/prod/terraform.tfstate docker compose -f deploy/compose.yaml up -d
name: reconciler

services:
  reconciler:
    build:
      context: ..
      args:
        TOOLS: ${TOOLS-terraform@1.15.5}
    environment:
      RECONCILER_STATE: ${RECONCILER_STATE:?name the state to watch}
      # A name with no value is passed on if it is set.
      RECONCILER_NAME:
      RECONCILER_ROLE_ARN:
      RECONCILER_SLACK_WEBHOOK_URL:
      RECONCILER_PAGERDUTY_KEY:
      RECONCILER_WEBHOOK_URL:
      RECONCILER_TOKEN: # the status page needs it
      AWS_REGION:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
      # To refresh, set this and mount the checkout below.
      # RECONCILER_WORKDIR: /infra/prod
    volumes:
      - data:/var/lib/reconciler
      # - /path/to/infra:/infra:ro
    tmpfs:
      - /tmp:mode=1777,exec # a dry run keeps its providers here
    ports:
      - 127.0.0.1:8080:8080
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 180s # Terraform gets 120 s to save and unlock

volumes:
  data:
