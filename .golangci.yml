version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - noctx
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
  exclusions:
    presets: [std-error-handling]
  settings:
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: redefines-builtin-id
        - name: superfluous-else
        - name: time-naming
        - name: unexported-return
        - name: unreachable-code
        - name: unused-parameter
        - name: var-declaration
        - name: var-naming
    # Imports run one way: cli, then the moving parts with httpapi and console, then
    # engine, postgres and order.
    depguard:
      rules:
        order:
          list-mode: lax
          files: ["**/pkg/internal/order/**", "!$test"]
          allow:
            - github.com/lapse/lapse/pkg/internal/scalar
          deny:
            - {pkg: github.com/lapse/lapse/pkg, desc: order imports only scalar}
            - {pkg: database/sql, desc: order is pure}
            - {pkg: github.com/jmoiron/sqlx, desc: order is pure}
            - {pkg: github.com/lib/pq, desc: order is pure}
            - {pkg: github.com/rabbitmq, desc: order is pure}
            - {pkg: net/http, desc: order is pure}
            - {pkg: github.com/danielgtaylor/huma, desc: order is pure}
        postgres:
          list-mode: lax
          files: ["**/pkg/internal/adapter/postgres/**", "!$test"]
          deny:
            - {pkg: github.com/lapse/lapse/pkg/internal/engine, desc: it is above postgres}
        moving-parts-and-below:
          list-mode: lax
          files: ["**/pkg/internal/adapter/postgres/**", "**/pkg/internal/engine/**", "**/pkg/internal/adapter/rabbitmq/**", "**/pkg/internal/worker/timer/**", "**/pkg/internal/worker/upstream/**", "**/pkg/internal/worker/payment/**", "**/pkg/internal/worker/relay/**", "**/pkg/internal/deadletter/**", "!$test"]
          deny:
            - {pkg: github.com/lapse/lapse/pkg/internal/worker/timer, desc: cli hands a moving part to those that need it}
            - {pkg: github.com/lapse/lapse/pkg/internal/worker/upstream, desc: cli hands a moving part to those that need it}
            - {pkg: github.com/lapse/lapse/pkg/internal/worker/payment, desc: cli hands a moving part to those that need it}
            - {pkg: github.com/lapse/lapse/pkg/internal/worker/relay, desc: cli hands a moving part to those that need it}
            - {pkg: github.com/lapse/lapse/pkg/internal/deadletter, desc: cli hands a moving part to those that need it}
            - {pkg: github.com/lapse/lapse/pkg/internal/web/httpapi, desc: only cli uses it}
            - {pkg: github.com/lapse/lapse/pkg/internal/web/console, desc: only cli uses it}
        rabbitmq:
          list-mode: lax
          files: ["**/pkg/internal/adapter/rabbitmq/**", "!$test"]
          deny:
            - {pkg: github.com/lapse/lapse/pkg/internal/order, desc: rabbitmq knows no orders}
            - {pkg: github.com/lapse/lapse/pkg/internal/engine, desc: rabbitmq knows no orders}
            - {pkg: github.com/lapse/lapse/pkg/internal/adapter/postgres, desc: rabbitmq knows no orders}
        internal:
          list-mode: lax
          files: ["**/pkg/internal/**", "!$test"]
          deny:
            - {pkg: github.com/lapse/lapse/pkg/cli$, desc: cli is the top}
        client:
          list-mode: lax
          files: ["**/pkg/client/**", "!$test"]
          deny:
            - {pkg: github.com/lapse/lapse/pkg/internal, desc: the client pulls in no server code}
            - {pkg: github.com/lapse/lapse/pkg/cli$, desc: the client pulls in no server code}
        testenv:
          list-mode: lax
          files: ["**/pkg/internal/dev/testenv/**", "!$test"]
          deny:
            - {pkg: github.com/lapse/lapse, desc: testenv imports no product package}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/lapse/lapse]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
