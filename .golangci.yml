version: "2"

run:
  tests: true
  relative-path-mode: gomod

linters:
  default: standard
  enable:
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A node embeds its parts for their exported methods. Its own code names the part that it means.
      - {path: '^server/[^/]+\.go$', linters: [staticcheck], text: QF1008}
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Which folder may import which. Tests may import anything.
    depguard:
      rules:
        model:
          list-mode: strict
          files: ["${base-path}/model/**", "!$test"]
          allow: [$gostd]
        client:
          list-mode: lax
          files: ["${base-path}/client/*.go", "!$test"]
          allow:
            - github.com/jmsg-relay/jmsg/model
            - github.com/jmsg-relay/jmsg/internal/publish
            - github.com/jmsg-relay/jmsg/internal/spool
          deny:
            - {pkg: github.com/jmsg-relay/jmsg, desc: "client imports only model, publish and spool"}
            - &no-gin {pkg: github.com/gin-gonic, desc: "a program that imports the client compiles no gin"}
            - &no-gorm {pkg: gorm.io, desc: "a program that imports the client compiles no gorm"}
            - &no-sqlite-driver {pkg: github.com/glebarez, desc: "a program that imports the client compiles no SQLite"}
            - &no-sqlite {pkg: modernc.org, desc: "a program that imports the client compiles no SQLite"}
        client-helpers:
          list-mode: lax
          files: ["${base-path}/client/*/**", "!${base-path}/client/worker/**", "!$test"]
          allow:
            - github.com/jmsg-relay/jmsg/model
            - github.com/jmsg-relay/jmsg/client
          deny:
            - {pkg: github.com/jmsg-relay/jmsg, desc: "the client's helpers import only model and client"}
            - *no-gin
            - *no-gorm
            - *no-sqlite-driver
            - *no-sqlite
        client-worker:
          list-mode: lax
          files: ["${base-path}/client/worker/**", "!$test"]
          allow:
            - github.com/jmsg-relay/jmsg/model
            - github.com/jmsg-relay/jmsg/client
            - github.com/jmsg-relay/jmsg/internal/publish
            - github.com/jmsg-relay/jmsg/internal/waits
          deny:
            - {pkg: github.com/jmsg-relay/jmsg, desc: "worker imports only model, client, publish and waits"}
            - *no-gin
            - *no-gorm
            - *no-sqlite-driver
            - *no-sqlite
        publish-and-spool:
          list-mode: lax
          files: ["${base-path}/internal/publish/**", "${base-path}/internal/spool/**", "!$test"]
          allow:
            - github.com/jmsg-relay/jmsg/model
            - github.com/jmsg-relay/jmsg/internal/publish
            - github.com/jmsg-relay/jmsg/internal/waits
          deny:
            - {pkg: github.com/jmsg-relay/jmsg, desc: "publish imports only model and waits, and spool these and publish"}
            - *no-gin
            - *no-gorm
            - *no-sqlite-driver
            - *no-sqlite
        relay:
          list-mode: lax
          files: ["${base-path}/relay/**", "!$test"]
          allow:
            - github.com/jmsg-relay/jmsg/model
            - github.com/jmsg-relay/jmsg/internal/budget
            - github.com/jmsg-relay/jmsg/internal/caller
            - github.com/jmsg-relay/jmsg/internal/contract
            - github.com/jmsg-relay/jmsg/internal/expression
            - github.com/jmsg-relay/jmsg/internal/flow
            - github.com/jmsg-relay/jmsg/internal/recorder
            - github.com/jmsg-relay/jmsg/internal/timetable
            - github.com/jmsg-relay/jmsg/internal/waits
          deny:
            - {pkg: github.com/jmsg-relay/jmsg, desc: "relay imports only model, waits and its own parts, and declares interfaces for the rest"}
        relay-parts:
          list-mode: lax
          files:
            - ${base-path}/internal/caller/**
            - ${base-path}/internal/cloudevent/**
            - ${base-path}/internal/expression/**
            - ${base-path}/internal/flow/**
            - ${base-path}/internal/recorder/**
            - ${base-path}/internal/timetable/**
            - "!$test"
          allow:
            - github.com/jmsg-relay/jmsg/model
            - github.com/jmsg-relay/jmsg/internal/cloudevent
            - github.com/jmsg-relay/jmsg/internal/waits
          deny:
            - {pkg: github.com/jmsg-relay/jmsg, desc: "a part of the relay imports only model, cloudevent and waits, so that it is tested alone"}
        conf:
          list-mode: lax
          files: ["${base-path}/conf/**", "!$test"]
          allow:
            - github.com/jmsg-relay/jmsg/model
          deny:
            - {pkg: github.com/jmsg-relay/jmsg, desc: "conf imports only model"}
        sql-and-waits:
          list-mode: strict
          files: ["${base-path}/sql/**", "${base-path}/internal/waits/**", "!$test"]
          allow: [$gostd]
        command:
          list-mode: lax
          files: ["${base-path}/cmd/**", "!$test"]
          allow:
            - github.com/jmsg-relay/jmsg/server
            - github.com/jmsg-relay/jmsg/conf
            - github.com/jmsg-relay/jmsg/internal/cli
          deny:
            - {pkg: github.com/jmsg-relay/jmsg, desc: "the binary imports only server, conf and cli"}
        store:
          list-mode: lax
          files: ["${base-path}/internal/store/**", "!$test"]
          allow:
            - github.com/jmsg-relay/jmsg/model
            - github.com/jmsg-relay/jmsg/sql
          deny:
            - {pkg: github.com/jmsg-relay/jmsg, desc: "store imports only model and sql"}
        brokers:
          list-mode: lax
          files: ["${base-path}/internal/broker/**", "!$test"]
          allow:
            - github.com/jmsg-relay/jmsg/model
            - github.com/jmsg-relay/jmsg/internal/broker
            - github.com/jmsg-relay/jmsg/internal/publish
            - github.com/jmsg-relay/jmsg/internal/store
            - github.com/jmsg-relay/jmsg/internal/waits
          deny:
            - {pkg: github.com/jmsg-relay/jmsg, desc: "a broker imports only model, publish, store and waits"}
        testrig:
          list-mode: lax
          files: ["${base-path}/internal/test/testrig/**", "!$test"]
          allow:
            - github.com/jmsg-relay/jmsg/model
            - github.com/jmsg-relay/jmsg/internal/test/testrig
          deny:
            - {pkg: github.com/jmsg-relay/jmsg, desc: "every package tests with the rig, so it imports only model"}
        product:
          list-mode: lax
          files: ["${base-path}/server/**", "${base-path}/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/jmsg-relay/jmsg/internal/test, desc: "the rig is no part of the product"}

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
