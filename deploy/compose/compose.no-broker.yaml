# Lapse with PostgreSQL alone, in place of compose.yaml. Run ./make-env.sh first.
name: lapse

x-lapse: &lapse
  environment: !override
    LAPSE_DATABASE_URL: postgres://lapse:${POSTGRES_PASSWORD:?run ./make-env.sh}@postgres/lapse?sslmode=disable
    LAPSE_AUTH_KEYS: >-
      [{"name": "service", "role": "service", "key": "${SERVICE_KEY:?run ./make-env.sh}"},
      {"name": "operator", "role": "operator", "key": "${OPERATOR_KEY:?run ./make-env.sh}"}]
  depends_on: !override
    postgres: {condition: service_healthy}

services:
  api:
    <<: *lapse
    extends: {file: compose.yaml, service: api}

  consumer:
    <<: *lapse
    extends: {file: compose.yaml, service: consumer}

  postgres:
    extends: {file: compose.yaml, service: postgres}

volumes:
  postgres:
