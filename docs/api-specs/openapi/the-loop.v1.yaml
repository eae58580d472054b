openapi: 3.1.0
info:
  title: the-loop
  version: 1.0.0
  description: The user who runs the API, and root, call it on loopback without a token. Anyone else sends the bearer token.
servers:
- url: http://127.0.0.1:4114
security:
- {}
- bearer: []
paths:
  /api/v1/health:
    get:
      operationId: get_health
      summary: Say whether every enabled part runs, and what else is wrong. Degraded is a 200 too.
      tags:
      - health
      parameters:
      - name: observations
        in: query
        required: false
        description: 'False leaves out what takes time: observations, and a manager''s members. Default: true.'
        schema:
          type: boolean
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Health'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/status:
    get:
      operationId: get_status
      summary: Give the whole report of `the-loop status`.
      tags:
      - status
      parameters:
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/daemons:
    get:
      operationId: daemon_status
      summary: List the ingresses, and whether each runs.
      tags:
      - daemons
      parameters:
      - name: limit
        in: query
        required: false
        description: The most rows to return; 0 means all.
        schema:
          type: integer
          minimum: 0
      - name: offset
        in: query
        required: false
        description: How many rows to skip.
        schema:
          type: integer
          minimum: 0
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  allOf:
                  - $ref: '#/components/schemas/Daemon'
                  - $ref: '#/components/schemas/Stamped'
          headers:
            x-total-count:
              description: The rows on all pages.
              schema:
                type: integer
            link:
              description: The next page, if there is one.
              schema:
                type: string
            the-loop-instances-unreachable:
              description: Members whose rows are missing.
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/daemons/control:
    post:
      operationId: control_daemon
      summary: Start or stop one ingress.
      tags:
      - daemons
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                daemon:
                  type: string
                  description: '`poller`, `gh-webhook`, `slack-listener` or `cluster`.'
                verb:
                  type: string
                  enum:
                  - start
                  - stop
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - daemon
              - verb
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/DaemonControl'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/restart:
    post:
      operationId: restart
      summary: Restart every service, this API included. No agent ends.
      tags:
      - restart
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                withUpgrade:
                  type: boolean
                  description: 'True is refused: upgrading is the package manager''s job.'
                  default: false
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/ScheduledRestart'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/gateway:
    get:
      operationId: get_gateway
      summary: 'Say that there is no gateway: each instance runs its own ingresses.'
      tags:
      - gateway
      parameters:
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Gateway'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/config:
    get:
      operationId: get_config
      summary: Read the config file as it is written.
      tags:
      - config
      parameters:
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/ConfigFile'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
    post:
      operationId: save_config
      summary: Merge a patch into the config file, keeping its comments. An invalid one changes nothing.
      tags:
      - config
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                patch:
                  type: object
                  additionalProperties: true
                  description: Maps merge, `null` removes a key and anything else replaces.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - patch
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Saved'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/config/schema:
    get:
      operationId: get_config_schema
      summary: Read the config file's JSON Schema.
      tags:
      - config
      parameters:
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - true
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/instance:
    get:
      operationId: get_instance
      summary: Say who this instance is, and which work items it manages.
      tags:
      - instance
      parameters:
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/InstanceReport'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/instances:
    get:
      operationId: list_instances
      summary: List this instance and, on a manager, its members.
      tags:
      - instances
      parameters: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Fleet'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/instances/register:
    post:
      operationId: register_instance
      summary: Add a member to this manager's config.
      tags:
      - instances
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                name:
                  type: string
                  description: The member's `instance.name`.
                url:
                  type: string
                  description: The address of its API.
                tokenEnv:
                  type:
                  - string
                  - 'null'
                  description: The variable that holds its bearer token.
              required:
              - name
              - url
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Registration'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/instances/unregister:
    post:
      operationId: unregister_instance
      summary: Remove a member from this manager's config.
      tags:
      - instances
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                name:
                  type: string
                  description: The member's name.
              required:
              - name
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Registration'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/cluster/drain:
    post:
      operationId: drain_member
      summary: Have a member of the cluster hand its items over, or take work again.
      tags:
      - cluster
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                member:
                  type: string
                  description: The member's `instance.name`.
                now:
                  type: boolean
                  description: End the turns that are under way, instead of waiting for them.
                  default: false
                resume:
                  type: boolean
                  description: Have it take work again instead.
                  default: false
              required:
              - member
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Drained'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/cluster:
    get:
      operationId: get_cluster
      summary: Show the cluster's members, their load and leases, and who owns each busy item.
      tags:
      - cluster
      parameters:
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Cluster'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/events:
    get:
      operationId: query_events
      summary: Read the latest events, oldest first.
      tags:
      - events
      parameters:
      - name: type
        in: query
        required: false
        description: Globs over the type, such as `session.*`; one must match.
        schema:
          type: array
          items:
            type: string
          default: []
      - name: workItem
        in: query
        required: false
        description: A work item, or `standing:NAME`.
        schema:
          type: string
      - name: deliveryId
        in: query
        required: false
        description: ''
        schema:
          type: string
      - name: source
        in: query
        required: false
        description: The kind of process that wrote it, such as `poll` or `cli`.
        schema:
          type: string
      - name: level
        in: query
        required: false
        description: 'The least level: `debug`, `info`, `warning` or `error`.'
        schema:
          type: string
      - name: since
        in: query
        required: false
        description: An age such as `15m`, a date, or a time.
        schema:
          type: string
      - name: limit
        in: query
        required: false
        description: 'How many of the latest to return; 0 means all. Default: 50.'
        schema:
          type: integer
          format: uint
          minimum: 0
      - name: offset
        in: query
        required: false
        description: How many of the latest to skip.
        schema:
          type: integer
          format: uint
          minimum: 0
          default: 0
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  allOf:
                  - $ref: '#/components/schemas/EventRecord'
                  - $ref: '#/components/schemas/Stamped'
          headers:
            the-loop-instances-unreachable:
              description: Members whose rows are missing.
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/events/types:
    get:
      operationId: list_event_types
      summary: Say what each type of event means.
      tags:
      - events
      parameters:
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - type: object
                  additionalProperties:
                    type: string
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/attention:
    get:
      operationId: list_attention
      summary: 'List what waits for a person: questions, gates, stuck agents and errors.'
      tags:
      - attention
      parameters:
      - name: limit
        in: query
        required: false
        description: The most rows to return; 0 means all.
        schema:
          type: integer
          minimum: 0
      - name: offset
        in: query
        required: false
        description: How many rows to skip.
        schema:
          type: integer
          minimum: 0
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  allOf:
                  - $ref: '#/components/schemas/Attention'
                  - $ref: '#/components/schemas/Stamped'
          headers:
            x-total-count:
              description: The rows on all pages.
              schema:
                type: integer
            link:
              description: The next page, if there is one.
              schema:
                type: string
            the-loop-instances-unreachable:
              description: Members whose rows are missing.
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/work-items:
    get:
      operationId: list_work_items
      summary: List what is recorded of each work item.
      tags:
      - work-items
      parameters:
      - name: limit
        in: query
        required: false
        description: The most rows to return; 0 means all.
        schema:
          type: integer
          minimum: 0
      - name: offset
        in: query
        required: false
        description: How many rows to skip.
        schema:
          type: integer
          minimum: 0
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  allOf:
                  - $ref: '#/components/schemas/ItemRecord'
                  - $ref: '#/components/schemas/Stamped'
          headers:
            x-total-count:
              description: The rows on all pages.
              schema:
                type: integer
            link:
              description: The next page, if there is one.
              schema:
                type: string
            the-loop-instances-unreachable:
              description: Members whose rows are missing.
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/sessions:
    get:
      operationId: list_sessions
      summary: List the sessions of work items, each with its agent's state.
      tags:
      - sessions
      parameters:
      - name: status
        in: query
        required: false
        description: Only the sessions with this status.
        schema:
          type: string
          enum:
          - active
          - paused
          - closed
      - name: limit
        in: query
        required: false
        description: The most rows to return; 0 means all.
        schema:
          type: integer
          minimum: 0
      - name: offset
        in: query
        required: false
        description: How many rows to skip.
        schema:
          type: integer
          minimum: 0
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  allOf:
                  - $ref: '#/components/schemas/SessionRow'
                  - $ref: '#/components/schemas/Stamped'
          headers:
            x-total-count:
              description: The rows on all pages.
              schema:
                type: integer
            link:
              description: The next page, if there is one.
              schema:
                type: string
            the-loop-instances-unreachable:
              description: Members whose rows are missing.
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/work-items/one:
    get:
      operationId: get_work_item
      summary: Show what is recorded of one work item.
      tags:
      - work-items
      parameters:
      - name: ref
        in: query
        required: true
        description: A ref, `owner/repo#N` or a URL.
        schema:
          type: string
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/ItemRecord'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/sessions/one:
    get:
      operationId: get_session
      summary: Show the session of a work item, or of one of its pull requests.
      tags:
      - sessions
      parameters:
      - name: ref
        in: query
        required: true
        description: A ref, `owner/repo#N` or a URL.
        schema:
          type: string
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/SessionRow'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/sessions/transcript:
    get:
      operationId: session_transcript
      summary: Read the end of a session's conversation.
      tags:
      - sessions
      parameters:
      - name: ref
        in: query
        required: true
        description: A work item, one of its pull requests, or `standing:NAME`.
        schema:
          type: string
      - name: tail
        in: query
        required: false
        description: 'How many of the last lines to return; 0 means all. Default: 200.'
        schema:
          type: integer
          format: uint
          minimum: 0
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Transcript'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/sessions/control:
    post:
      operationId: control_session
      summary: Start, pause, resume, stop or clean up a work item.
      tags:
      - sessions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: A ref, `owner/repo#N` or a URL.
                verb:
                  type: string
                  enum:
                  - start
                  - pause
                  - resume
                  - switch
                  - stop
                  - cleanup
                next:
                  type:
                  - boolean
                  - 'null'
                  description: 'With `start`: put the item first in the queue.'
                harness:
                  type:
                  - string
                  - 'null'
                  description: 'With `switch`: the harness to go on with.'
                actor:
                  type:
                  - string
                  - 'null'
                  description: Who is named in the record.
                comment:
                  type:
                  - boolean
                  - 'null'
                  description: 'Leave a record on the ticket. Default: true.'
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
              - verb
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Controlled'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/sessions/reply:
    post:
      operationId: reply_to_session
      summary: Say something to a work item's agent. It answers no gate.
      tags:
      - sessions
      parameters:
      - name: idempotency-key
        in: header
        description: Stands for `idempotencyKey`.
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: A ref, `owner/repo#N` or a URL.
                text:
                  type: string
                actor:
                  type:
                  - string
                  - 'null'
                  description: Who says it.
                comment:
                  type:
                  - boolean
                  - 'null'
                  description: 'Leave a copy on the ticket, once the agent has it. Default: true.'
                idempotencyKey:
                  type:
                  - string
                  - 'null'
                  description: Calls with the same key and words deliver once. So do the same words while they wait.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
              - text
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Replied'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/sessions/register:
    post:
      operationId: register_session
      summary: Record a conversation that was started by hand as a work item's.
      tags:
      - sessions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: A ref, `owner/repo#N` or a URL.
                harness:
                  type: string
                harnessSessionId:
                  type: string
                  description: The harness's id for the conversation.
                cwd:
                  type:
                  - string
                  - 'null'
                  description: 'The absolute path of the folder it was started in. Unset: `routing.spawnWorkdir`.'
                force:
                  type: boolean
                  description: Replace a live session.
                  default: false
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
              - harness
              - harnessSessionId
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Registered'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/sessions/link-pr:
    post:
      operationId: link_pull_request
      summary: Link a pull request to a work item, so that its activity reaches the agent.
      tags:
      - sessions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: The work item.
                pullRequest:
                  type:
                  - string
                  - 'null'
                  description: A ref, `owner/repo#N`, a URL, or a number in `repository`.
                branch:
                  type:
                  - string
                  - 'null'
                  description: 'Instead of `pullRequest`: the one open pull request from this branch.'
                repository:
                  type:
                  - string
                  - 'null'
                  description: '`[host/]owner/repo`. Unset: the work item''s.'
                headOwner:
                  type:
                  - string
                  - 'null'
                  description: The owner of the fork that has `branch`.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Linked'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/sessions/close:
    post:
      operationId: close_session
      summary: Close a work item's session, and keep its checkout.
      tags:
      - sessions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: A ref, `owner/repo#N` or a URL.
                keepTmux:
                  type:
                  - boolean
                  - 'null'
                  description: 'Leave its pane for a look. Unset: as the config says.'
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Closed'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/sessions/reset:
    post:
      operationId: reset_session
      summary: Forget a work item, so that its next start is a first one.
      tags:
      - sessions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: A ref, `owner/repo#N` or a URL.
                dryRun:
                  type: boolean
                  description: Say what would happen, and change nothing.
                  default: false
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Reset'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/sessions/restart:
    post:
      operationId: restart_session
      summary: Resume a session's conversations in new processes, with today's environment.
      tags:
      - sessions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: A ref, `owner/repo#N` or a URL.
                dryRun:
                  type: boolean
                  description: Say what would happen, and change nothing.
                  default: false
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Restarts'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/report:
    get:
      operationId: get_report
      summary: List what is ready for review, needs you, is working, is queued and was merged.
      tags:
      - report
      parameters:
      - name: since
        in: query
        required: false
        description: 'How far back merges are listed: an age such as `12h` (the default), a date, or a time.'
        schema:
          type: string
      - name: limit
        in: query
        required: false
        description: The most rows to return; 0 means all.
        schema:
          type: integer
          minimum: 0
      - name: offset
        in: query
        required: false
        description: How many rows to skip.
        schema:
          type: integer
          minimum: 0
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  allOf:
                  - $ref: '#/components/schemas/ReportRow'
                  - $ref: '#/components/schemas/Stamped'
          headers:
            x-total-count:
              description: The rows on all pages.
              schema:
                type: integer
            link:
              description: The next page, if there is one.
              schema:
                type: string
            the-loop-instances-unreachable:
              description: Members whose rows are missing.
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/usage:
    get:
      operationId: get_usage
      summary: List the tokens, working time and money that agents have used.
      tags:
      - usage
      parameters:
      - name: since
        in: query
        required: false
        description: 'How far back: an age such as `30d` (the default), a date, or a time.'
        schema:
          type: string
      - name: by
        in: query
        required: false
        description: What a row stands for; `item` by default. `pr` lists the pull requests merged in that time.
        schema:
          type: string
          enum:
          - item
          - repo
          - harness
          - model
          - day
          - pr
      - name: limit
        in: query
        required: false
        description: The most rows to return; 0 means all.
        schema:
          type: integer
          minimum: 0
      - name: offset
        in: query
        required: false
        description: How many rows to skip.
        schema:
          type: integer
          minimum: 0
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  allOf:
                  - $ref: '#/components/schemas/UsageRow'
                  - $ref: '#/components/schemas/Stamped'
          headers:
            x-total-count:
              description: The rows on all pages.
              schema:
                type: integer
            link:
              description: The next page, if there is one.
              schema:
                type: string
            the-loop-instances-unreachable:
              description: Members whose rows are missing.
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/inbox:
    get:
      operationId: list_inbox
      summary: List what was accepted and is not finished, oldest first.
      tags:
      - inbox
      parameters:
      - name: workItem
        in: query
        required: false
        description: Only the rows of this work item, or of `standing:NAME`.
        schema:
          type: string
      - name: all
        in: query
        required: false
        description: Include the finished rows that are still kept.
        schema:
          type: boolean
          default: false
      - name: limit
        in: query
        required: false
        description: The most rows to return; 0 means all.
        schema:
          type: integer
          minimum: 0
      - name: offset
        in: query
        required: false
        description: How many rows to skip.
        schema:
          type: integer
          minimum: 0
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  allOf:
                  - $ref: '#/components/schemas/InboxRow'
                  - $ref: '#/components/schemas/Stamped'
          headers:
            x-total-count:
              description: The rows on all pages.
              schema:
                type: integer
            link:
              description: The next page, if there is one.
              schema:
                type: string
            the-loop-instances-unreachable:
              description: Members whose rows are missing.
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/inbox/retry:
    post:
      operationId: retry_inbox_row
      summary: Try a parked or unconfirmed row again now.
      tags:
      - inbox
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                id:
                  type: integer
                  format: int64
                  description: 'Each member of a cluster numbers its own rows: name it in `instance`.'
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - id
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/InboxChange'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/inbox/drop:
    post:
      operationId: drop_inbox_row
      summary: Give a row up for good.
      tags:
      - inbox
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                id:
                  type: integer
                  format: int64
                  description: 'Each member of a cluster numbers its own rows: name it in `instance`.'
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - id
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/InboxChange'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/permissions:
    get:
      operationId: list_permission_requests
      summary: List the open permission requests.
      tags:
      - permissions
      parameters:
      - name: limit
        in: query
        required: false
        description: The most rows to return; 0 means all.
        schema:
          type: integer
          minimum: 0
      - name: offset
        in: query
        required: false
        description: How many rows to skip.
        schema:
          type: integer
          minimum: 0
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  allOf:
                  - $ref: '#/components/schemas/PermissionRequest'
                  - $ref: '#/components/schemas/Stamped'
          headers:
            x-total-count:
              description: The rows on all pages.
              schema:
                type: integer
            link:
              description: The next page, if there is one.
              schema:
                type: string
            the-loop-instances-unreachable:
              description: Members whose rows are missing.
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/permissions/allow:
    post:
      operationId: allow_permission_request
      summary: Allow a request, this once.
      tags:
      - permissions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                id:
                  type: string
                  description: The request's id.
                actor:
                  type:
                  - string
                  - 'null'
                  description: Who answers, for the record.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - id
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/PermissionAnswered'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/permissions/deny:
    post:
      operationId: deny_permission_request
      summary: Refuse a request.
      tags:
      - permissions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                id:
                  type: string
                  description: The request's id.
                actor:
                  type:
                  - string
                  - 'null'
                  description: Who answers, for the record.
                reason:
                  type:
                  - string
                  - 'null'
                  description: Why, for the model.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - id
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/PermissionAnswered'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/answers:
    get:
      operationId: get_answering
      summary: Say whether gates and requests can be answered here.
      tags:
      - answers
      parameters:
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Answering'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/answers/gate:
    post:
      operationId: answer_gate
      summary: Answer a gate, if every agent is confined.
      tags:
      - answers
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: The work item.
                node:
                  type: string
                  description: The gate that is meant, as its session names it.
                pullRequest:
                  type:
                  - string
                  - 'null'
                  description: The pull request whose own gate it is, if the session names one.
                text:
                  type:
                  - string
                  - 'null'
                  description: 'What a comment would say, such as `changes requested: …`. Unset: go on.'
                actor:
                  type:
                  - string
                  - 'null'
                  description: Who answers, for the record.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
              - node
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/GateAnswered'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/answers/permission:
    post:
      operationId: answer_request
      summary: Answer a request, if every agent is confined.
      tags:
      - answers
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                id:
                  type: string
                  description: The request's id.
                allow:
                  type: boolean
                reason:
                  type:
                  - string
                  - 'null'
                  description: Why not, for the model.
                actor:
                  type:
                  - string
                  - 'null'
                  description: Who answers, for the record.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - id
              - allow
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/PermissionAnswered'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/work-items/labelled:
    get:
      operationId: list_labelled
      summary: List the open issues with the arming labels, and the repositories that did not answer.
      tags:
      - work-items
      parameters:
      - name: limit
        in: query
        required: false
        description: The most rows to return; 0 means all.
        schema:
          type: integer
          minimum: 0
      - name: offset
        in: query
        required: false
        description: How many rows to skip.
        schema:
          type: integer
          minimum: 0
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  allOf:
                  - $ref: '#/components/schemas/LabelledRow'
                  - $ref: '#/components/schemas/Stamped'
          headers:
            x-total-count:
              description: The rows on all pages.
              schema:
                type: integer
            link:
              description: The next page, if there is one.
              schema:
                type: string
            the-loop-instances-unreachable:
              description: Members whose rows are missing.
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/work-items/details:
    get:
      operationId: get_details
      summary: Show what no list says of a work item.
      tags:
      - work-items
      parameters:
      - name: ref
        in: query
        required: true
        description: A ref, `owner/repo#N` or a URL.
        schema:
          type: string
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/WorkItemDetails'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/work-items/diff:
    get:
      operationId: get_diff
      summary: Show how a work item's checkout differs from its base.
      tags:
      - work-items
      parameters:
      - name: ref
        in: query
        required: true
        description: A ref, `owner/repo#N` or a URL.
        schema:
          type: string
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/WorkItemDiff'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/markdown:
    post:
      operationId: read_markdown
      summary: Turn Markdown into trees. It changes nothing.
      tags:
      - markdown
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                texts:
                  type: array
                  items:
                    type: string
                  description: Up to 200,000 characters in all.
              required:
              - texts
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MarkdownTrees'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/sessions/ask:
    post:
      operationId: ask
      summary: Put an agent's question to the people of its work item.
      tags:
      - sessions
      parameters:
      - name: idempotency-key
        in: header
        description: Stands for `idempotencyKey`.
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: The work item.
                question:
                  type: string
                  description: The question, in Markdown.
                summary:
                  type:
                  - string
                  - 'null'
                  description: One line that stands for it in a channel.
                default:
                  type:
                  - string
                  - 'null'
                  description: The answer that is suggested.
                actor:
                  type:
                  - string
                  - 'null'
                  description: Who asks, for the event log.
                idempotencyKey:
                  type:
                  - string
                  - 'null'
                  description: |-
                    Calls with the same key and words post once. Without a key, so do those within five minutes
                    that no answer came between.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
              - question
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Asked'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/work-items/ticket:
    get:
      operationId: get_ticket
      summary: Read an issue or a pull request, with its comments.
      tags:
      - work-items
      parameters:
      - name: ref
        in: query
        required: true
        description: A ref, `owner/repo#N` or a URL.
        schema:
          type: string
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Ticket'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/work-items/comments:
    post:
      operationId: post_comment
      summary: Comment on a managed work item or one of its pull requests.
      tags:
      - work-items
      parameters:
      - name: idempotency-key
        in: header
        description: Stands for `idempotencyKey`.
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: The work item or pull request.
                body:
                  type: string
                  description: The comment, in Markdown.
                idempotencyKey:
                  type:
                  - string
                  - 'null'
                  description: Calls with the same key and words post once. Without a key, so do those within five minutes.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
              - body
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Commented'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/work-items/tickets/close:
    post:
      operationId: close_ticket
      summary: Close the issue of a managed work item.
      tags:
      - work-items
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: A ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.
                reason:
                  type: string
                  enum:
                  - completed
                  - not_planned
                  default: completed
                workItem:
                  type:
                  - string
                  - 'null'
                  description: The work item that a bare number is relative to.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Closed2'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/work-items/pull-requests:
    post:
      operationId: create_pull_request
      summary: Open a pull request for a managed work item, and link the two.
      tags:
      - work-items
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: The work item.
                title:
                  type: string
                head:
                  type: string
                  description: A branch that has been pushed, or `owner:branch` for one in a fork.
                body:
                  type: string
                  default: ''
                base:
                  type:
                  - string
                  - 'null'
                  description: 'The branch to merge into. Unset: that of the blocker which it builds on, or the default one.'
                repository:
                  type:
                  - string
                  - 'null'
                  description: 'A declared repository. Unset: the work item''s.'
                draft:
                  type: boolean
                  default: false
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
              - title
              - head
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/PullCreated'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/pull-requests/status:
    get:
      operationId: pull_request_status
      summary: Say whether a pull request can be merged.
      tags:
      - pull-requests
      parameters:
      - name: ref
        in: query
        required: true
        description: 'The pull request: a ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.'
        schema:
          type: string
      - name: workItem
        in: query
        required: false
        description: The work item that a bare number is relative to.
        schema:
          type: string
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/PullStatus'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/pull-requests/checks:
    get:
      operationId: pull_request_checks
      summary: List a pull request's checks, with the end of each failed job's log.
      tags:
      - pull-requests
      parameters:
      - name: ref
        in: query
        required: true
        description: 'The pull request: a ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.'
        schema:
          type: string
      - name: workItem
        in: query
        required: false
        description: The work item that a bare number is relative to.
        schema:
          type: string
      - name: failing
        in: query
        required: false
        description: Leave out the checks that have not failed.
        schema:
          type: boolean
          default: false
      - name: logLines
        in: query
        required: false
        description: How much of a failed job's log to include. 80 if unset; 0 for none.
        schema:
          type: integer
          format: uint
          minimum: 0
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/PullChecks'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/pull-requests/threads:
    get:
      operationId: pull_request_threads
      summary: List a pull request's review threads.
      tags:
      - pull-requests
      parameters:
      - name: ref
        in: query
        required: true
        description: 'The pull request: a ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.'
        schema:
          type: string
      - name: workItem
        in: query
        required: false
        description: The work item that a bare number is relative to.
        schema:
          type: string
      - name: all
        in: query
        required: false
        description: Include those that are resolved.
        schema:
          type: boolean
          default: false
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/PullThreads'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/pull-requests/threads/resolve:
    post:
      operationId: resolve_review_thread
      summary: Mark a review thread as resolved.
      tags:
      - pull-requests
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: 'The pull request: a ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.'
                workItem:
                  type:
                  - string
                  - 'null'
                  description: The work item that a bare number is relative to.
                thread:
                  type: string
                  description: The thread's id, from the list of threads.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
              - thread
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Resolved'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/pull-requests/threads/reply:
    post:
      operationId: reply_in_review_thread
      summary: Answer in a review thread.
      tags:
      - pull-requests
      parameters:
      - name: idempotency-key
        in: header
        description: Stands for `idempotencyKey`.
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: 'The pull request: a ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.'
                workItem:
                  type:
                  - string
                  - 'null'
                  description: The work item that a bare number is relative to.
                thread:
                  type: string
                  description: The thread's id, from the list of threads.
                body:
                  type: string
                idempotencyKey:
                  type:
                  - string
                  - 'null'
                  description: Calls that share this and their words post once.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
              - thread
              - body
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/ThreadReplied'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/pull-requests/checks/rerun:
    post:
      operationId: rerun_failed_checks
      summary: Run a pull request's failed checks again, within their budget.
      tags:
      - pull-requests
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: 'The pull request: a ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.'
                workItem:
                  type:
                  - string
                  - 'null'
                  description: The work item that a bare number is relative to.
                check:
                  type:
                  - string
                  - 'null'
                  description: Only this check, with the other failed jobs of its workflow run.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/ChecksRerun'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/pull-requests/ready:
    post:
      operationId: mark_pull_request_ready
      summary: Mark a draft as ready for review.
      tags:
      - pull-requests
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: 'The pull request: a ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.'
                workItem:
                  type:
                  - string
                  - 'null'
                  description: The work item that a bare number is relative to.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Readied'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/pull-requests/merge:
    post:
      operationId: merge_pull_request
      summary: Merge an approved pull request, if `routing.mergeOnApproval` allows it.
      tags:
      - pull-requests
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                ref:
                  type: string
                  description: 'The pull request: a ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.'
                workItem:
                  type:
                  - string
                  - 'null'
                  description: The work item that a bare number is relative to.
                method:
                  type:
                  - string
                  - 'null'
                  enum:
                  - merge
                  - squash
                  - rebase
                  - null
                  description: 'Unset: the first of these that the repository allows.'
                sha:
                  type:
                  - string
                  - 'null'
                  description: Merge only if the head is still this commit.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - ref
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Merged'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/work-items/tickets:
    post:
      operationId: create_ticket
      summary: Open an issue in a declared repository.
      tags:
      - work-items
      parameters:
      - name: idempotency-key
        in: header
        description: Stands for `idempotencyKey`.
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                repository:
                  type:
                  - string
                  - 'null'
                  description: '`[host/]owner/repo`. May be left out when only one is declared.'
                title:
                  type: string
                body:
                  type: string
                  default: ''
                labels:
                  type: array
                  items:
                    type: string
                  default: []
                idempotencyKey:
                  type:
                  - string
                  - 'null'
                  description: Calls with the same key and words open one issue. Without a key, so do those within five minutes.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - title
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Created'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/standing-sessions:
    get:
      operationId: list_standing_sessions
      summary: List the agents that belong to no work item.
      tags:
      - standing-sessions
      parameters:
      - name: limit
        in: query
        required: false
        description: The most rows to return; 0 means all.
        schema:
          type: integer
          minimum: 0
      - name: offset
        in: query
        required: false
        description: How many rows to skip.
        schema:
          type: integer
          minimum: 0
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  allOf:
                  - $ref: '#/components/schemas/Standing'
                  - $ref: '#/components/schemas/Stamped'
          headers:
            x-total-count:
              description: The rows on all pages.
              schema:
                type: integer
            link:
              description: The next page, if there is one.
              schema:
                type: string
            the-loop-instances-unreachable:
              description: Members whose rows are missing.
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/standing-sessions/one:
    get:
      operationId: get_standing_session
      summary: Show one standing session.
      tags:
      - standing-sessions
      parameters:
      - name: name
        in: query
        required: true
        description: The standing session's name.
        schema:
          type: string
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Standing'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/standing-sessions/create:
    post:
      operationId: create_standing_session
      summary: Create a standing session, and start it.
      tags:
      - standing-sessions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                name:
                  type: string
                harness:
                  type:
                  - string
                  - 'null'
                cwd:
                  type:
                  - string
                  - 'null'
                  description: 'An absolute path, or one that begins with `~`. Unset: `routing.spawnWorkdir`.'
                prompt:
                  type: string
                  default: ''
                description:
                  type: string
                  default: ''
                harnessArgs:
                  type:
                  - array
                  - 'null'
                  items:
                    type: string
                  description: 'Unset: the harness''s own.'
                slackEnabled:
                  type: boolean
                  default: false
                slackChannel:
                  type: string
                  default: ''
                autoStart:
                  type:
                  - boolean
                  - 'null'
                  description: 'Start it with `the-loop start` and at boot. Default: true.'
                start:
                  type:
                  - boolean
                  - 'null'
                  description: 'Start it now. Default: true.'
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - name
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Report'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/standing-sessions/control:
    post:
      operationId: control_standing_session
      summary: Start, stop or restart standing sessions.
      tags:
      - standing-sessions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                verb:
                  type: string
                  enum:
                  - start
                  - stop
                  - restart
                name:
                  type:
                  - string
                  - 'null'
                  description: Without it, `start` means those that start by themselves and `stop` means all.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - verb
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Report'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/standing-sessions/delete:
    post:
      operationId: delete_standing_session
      summary: End a standing session that was created by hand, and forget it.
      tags:
      - standing-sessions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                name:
                  type: string
                  description: The standing session's name.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - name
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Report'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/standing-sessions/say:
    post:
      operationId: say_to_standing_session
      summary: Send a message to a standing session.
      tags:
      - standing-sessions
      parameters:
      - name: idempotency-key
        in: header
        description: Stands for `idempotencyKey`.
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                name:
                  type: string
                  description: The standing session's name.
                text:
                  type: string
                actor:
                  type:
                  - string
                  - 'null'
                  description: Who says it.
                idempotencyKey:
                  type:
                  - string
                  - 'null'
                  description: Calls with the same key and words deliver once. So do the same words while they wait.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - name
              - text
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Said'
                - $ref: '#/components/schemas/Printed'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/standing-sessions/reply:
    post:
      operationId: reply_from_standing_session
      summary: Post a standing session's answer in its thread.
      tags:
      - standing-sessions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                name:
                  type: string
                  description: The standing session's name.
                text:
                  type: string
                  description: The answer, in Markdown.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - name
              - text
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Replied2'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/graph:
    get:
      operationId: graph_show
      summary: Show the nodes and edges of a loop.
      tags:
      - graph
      parameters:
      - name: repo
        in: query
        required: true
        description: The absolute path of a checkout on the server.
        schema:
          type: string
      - name: loop
        in: query
        required: false
        description: 'A graph''s name. Unset: the work-item loop, or with `pr` the pull-request loop.'
        schema:
          type: string
      - name: pr
        in: query
        required: false
        description: ''
        schema:
          type: integer
          format: uint64
          minimum: 0
      - name: prRepo
        in: query
        required: false
        description: ''
        schema:
          type: string
      - name: specDir
        in: query
        required: false
        description: ''
        schema:
          type: string
      - name: instance
        in: query
        required: false
        description: The instance of the fleet, or the member of the cluster, that is to answer.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/Graph'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/graph/check:
    post:
      operationId: check_work_item
      summary: 'Say where a work item stands. A checkout that is gone is a 200 with `repoResolved: false`.'
      tags:
      - graph
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                repo:
                  type: string
                  description: The absolute path of a checkout on the server.
                workItem:
                  type: string
                  description: A folder's name such as `issue-7`, or a ref.
                ref:
                  type:
                  - string
                  - 'null'
                  description: The item's ref, when `workItem` is a folder's name.
                pr:
                  type:
                  - integer
                  - 'null'
                  format: uint64
                  minimum: 0
                  description: The number of a pull request, for its own loop.
                prRepo:
                  type:
                  - string
                  - 'null'
                  description: That pull request's repository, if it is not the item's.
                specDir:
                  type:
                  - string
                  - 'null'
                  description: The folder of specs in the checkout, instead of `routing.graph.specDir`.
                recompute:
                  type: boolean
                  description: Report the first unmet node as the current one, whatever the state says.
                  default: false
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - repo
              - workItem
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/GraphReport'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/graph/complete:
    post:
      operationId: graph_complete
      summary: Claim that the current node is done.
      tags:
      - graph
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                repo:
                  type: string
                  description: The absolute path of a checkout on the server.
                workItem:
                  type: string
                  description: A folder's name such as `issue-7`, or a ref.
                ref:
                  type:
                  - string
                  - 'null'
                  description: The item's ref, when `workItem` is a folder's name.
                pr:
                  type:
                  - integer
                  - 'null'
                  format: uint64
                  minimum: 0
                  description: The number of a pull request, for its own loop.
                prRepo:
                  type:
                  - string
                  - 'null'
                  description: That pull request's repository, if it is not the item's.
                specDir:
                  type:
                  - string
                  - 'null'
                  description: The folder of specs in the checkout, instead of `routing.graph.specDir`.
                node:
                  type:
                  - string
                  - 'null'
                  description: 'The node that is claimed. Unset: the current one.'
                actor:
                  type:
                  - string
                  - 'null'
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - repo
              - workItem
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/GraphClaim'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/graph/advance:
    post:
      operationId: graph_advance
      summary: Check the current node, and move on if it passes.
      tags:
      - graph
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                repo:
                  type: string
                  description: The absolute path of a checkout on the server.
                workItem:
                  type: string
                  description: A folder's name such as `issue-7`, or a ref.
                ref:
                  type:
                  - string
                  - 'null'
                  description: The item's ref, when `workItem` is a folder's name.
                pr:
                  type:
                  - integer
                  - 'null'
                  format: uint64
                  minimum: 0
                  description: The number of a pull request, for its own loop.
                prRepo:
                  type:
                  - string
                  - 'null'
                  description: That pull request's repository, if it is not the item's.
                specDir:
                  type:
                  - string
                  - 'null'
                  description: The folder of specs in the checkout, instead of `routing.graph.specDir`.
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - repo
              - workItem
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/NodeReport'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/graph/force:
    post:
      operationId: graph_force
      summary: Move a work item to a node, with a reason for the record.
      tags:
      - graph
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                repo:
                  type: string
                  description: The absolute path of a checkout on the server.
                workItem:
                  type: string
                  description: A folder's name such as `issue-7`, or a ref.
                ref:
                  type:
                  - string
                  - 'null'
                  description: The item's ref, when `workItem` is a folder's name.
                pr:
                  type:
                  - integer
                  - 'null'
                  format: uint64
                  minimum: 0
                  description: The number of a pull request, for its own loop.
                prRepo:
                  type:
                  - string
                  - 'null'
                  description: That pull request's repository, if it is not the item's.
                specDir:
                  type:
                  - string
                  - 'null'
                  description: The folder of specs in the checkout, instead of `routing.graph.specDir`.
                toNode:
                  type: string
                reason:
                  type: string
                actor:
                  type:
                  - string
                  - 'null'
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - repo
              - workItem
              - toNode
              - reason
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/GraphForced'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/graph/skip:
    post:
      operationId: graph_skip
      summary: Skip nodes, with a reason for the record.
      tags:
      - graph
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                repo:
                  type: string
                  description: The absolute path of a checkout on the server.
                workItem:
                  type: string
                  description: A folder's name such as `issue-7`, or a ref.
                ref:
                  type:
                  - string
                  - 'null'
                  description: The item's ref, when `workItem` is a folder's name.
                pr:
                  type:
                  - integer
                  - 'null'
                  format: uint64
                  minimum: 0
                  description: The number of a pull request, for its own loop.
                prRepo:
                  type:
                  - string
                  - 'null'
                  description: That pull request's repository, if it is not the item's.
                specDir:
                  type:
                  - string
                  - 'null'
                  description: The folder of specs in the checkout, instead of `routing.graph.specDir`.
                nodes:
                  type: array
                  items:
                    type: string
                  description: Nodes or skip sets.
                reason:
                  type: string
                actor:
                  type:
                  - string
                  - 'null'
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - repo
              - workItem
              - nodes
              - reason
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/GraphSkipped'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/graph/repos:
    post:
      operationId: graph_repos
      summary: Declare the repositories that a work item spans.
      tags:
      - graph
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                repo:
                  type: string
                  description: The absolute path of a checkout on the server.
                workItem:
                  type: string
                  description: A folder's name such as `issue-7`, or a ref.
                ref:
                  type:
                  - string
                  - 'null'
                  description: The item's ref, when `workItem` is a folder's name.
                pr:
                  type:
                  - integer
                  - 'null'
                  format: uint64
                  minimum: 0
                  description: The number of a pull request, for its own loop.
                prRepo:
                  type:
                  - string
                  - 'null'
                  description: That pull request's repository, if it is not the item's.
                specDir:
                  type:
                  - string
                  - 'null'
                  description: The folder of specs in the checkout, instead of `routing.graph.specDir`.
                repositories:
                  type:
                  - array
                  - 'null'
                  items:
                    type: string
                  description: 'The repositories that must each have a pull request. Unset: only report them.'
                clear:
                  type: boolean
                  default: false
                instance:
                  description: The instance of the fleet, or the member of the cluster, that is to answer.
                  type:
                  - string
                  - 'null'
              required:
              - repo
              - workItem
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                - $ref: '#/components/schemas/GraphRepos'
                - $ref: '#/components/schemas/Stamped'
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /api/v1/stream:
    get:
      operationId: stream_events
      summary: 'Follow the event log and transcripts as server-sent events: `log`, `transcript` and `desync`.'
      tags:
      - events
      parameters:
      - name: workItem
        in: query
        required: false
        description: Only the events of these items.
        schema:
          type: array
          items:
            type: string
          maxItems: 64
      - name: transcript
        in: query
        required: false
        description: Also tell when the transcripts of these sessions grow.
        schema:
          type: array
          items:
            type: string
          maxItems: 64
      - name: last-event-id
        in: header
        description: Resume after this id.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            text/event-stream:
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
  /metrics:
    get:
      operationId: get_metrics
      summary: Read the figures for Prometheus.
      tags:
      - health
      responses:
        '200':
          description: OK
          content:
            text/plain:
              schema:
                type: string
            application/openmetrics-text:
              schema:
                type: string
        4XX:
          $ref: '#/components/responses/Refused'
        5XX:
          $ref: '#/components/responses/Failed'
components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
  responses:
    Refused:
      description: 400 bad value or state; 401, 403 or 421 not allowed; 404 unknown; 409 held by several instances; 413 too large; 422 missing or mistyped field.
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Failure'
    Failed:
      description: 500 failed; 502 a member of the fleet is not live; 503 something outside is not answering, so try again.
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Failure'
  schemas:
    AgentState:
      oneOf:
      - type: string
        enum:
        - starting
        - working
        - idle
        - dead
      - type: string
        const: waiting
        description: Idle after asking a question.
      - type: string
        const: blocked
        description: At a dialog, a permission prompt or an API error.
      - type: string
        const: limited
        description: At a usage limit, after which it goes on by itself.
      - type: string
        const: asleep
        description: Ended to free its memory. A message or an attach resumes it.
    AgentStatus:
      type: object
      properties:
        state:
          $ref: '#/components/schemas/AgentState'
        since:
          type:
          - string
          - 'null'
        detail:
          type: string
          description: What blocks it or how it ended; empty otherwise.
        confined:
          type: boolean
          description: Whether it runs, or last ran, in a sandbox.
      required:
      - state
      - since
      - detail
      - confined
    Answering:
      type: object
      properties:
        obstacle:
          type:
          - string
          - 'null'
          description: Why they can't be; null if they can.
      required:
      - obstacle
    Archived:
      type: object
      properties:
        ref:
          type: string
        outcome:
          type: string
        detail:
          type: string
        state:
          type: string
        reason:
          type: string
        at:
          type: string
        actor:
          type:
          - string
          - 'null'
      required:
      - ref
      - outcome
      - detail
      - state
      - reason
      - at
      - actor
    Asked:
      type: object
      properties:
        workItem:
          type: string
        asked:
          type: boolean
        commentUrl:
          type: string
          description: Empty if the comment was queued.
        repeated:
          type: boolean
          description: Whether an earlier call had already done this.
      required:
      - workItem
      - asked
      - commentUrl
      - repeated
    Attention:
      type: object
      properties:
        workItem:
          type: string
        kind:
          type: string
          description: |-
            `awaiting-input`, `gate`, `agent-blocked`, `session-paused`, `armed-without-session` or
            `recent-error`.
        detail:
          type: string
        at:
          type:
          - string
          - 'null'
        default:
          type:
          - string
          - 'null'
          description: 'Of a question: the answer that its agent suggests.'
      required:
      - workItem
      - kind
      - detail
      description: Something about a work item that a person should look at.
    Change:
      type: object
      properties:
        name:
          type: string
        declared:
          type: boolean
        description:
          type: string
        autoStart:
          type: boolean
        harness:
          type: string
        cwd:
          type: string
        tmuxTarget:
          type: string
        ref:
          type: string
        status:
          $ref: '#/components/schemas/Presence'
        running:
          type: boolean
        harnessSessionId:
          type: string
        slackChannel:
          type: string
        slackThread:
          type: string
        startedAt:
          type: string
        lastMessageAt:
          type: string
        agentState:
          $ref: '#/components/schemas/AgentState'
        agentDetail:
          type: string
          description: What blocks its agent, or how that died.
        died:
          type: boolean
          description: Its agent has ended, and nobody stopped it. The next message resumes it.
        outcome:
          $ref: '#/components/schemas/Outcome'
        detail:
          type: string
        dropped:
          type: integer
          format: uint
          minimum: 0
          description: How many undelivered messages a stop or a deletion has given up.
      required:
      - name
      - declared
      - description
      - autoStart
      - harness
      - cwd
      - tmuxTarget
      - ref
      - status
      - running
      - harnessSessionId
      - slackChannel
      - slackThread
      - startedAt
      - lastMessageAt
      - agentState
      - died
      - outcome
      - detail
      - dropped
    ChangedFile:
      type: object
      properties:
        path:
          type: string
        renamedFrom:
          type:
          - string
          - 'null'
        untracked:
          type: boolean
          description: git has not been told of it, so only its name is given.
        added:
          type:
          - integer
          - 'null'
          format: uint64
          minimum: 0
          description: Null for a binary or an untracked file.
        removed:
          type:
          - integer
          - 'null'
          format: uint64
          minimum: 0
        patch:
          type:
          - string
          - 'null'
          description: Its part of the unified diff. Null past the first MiB of that.
      required:
      - path
      - renamedFrom
      - untracked
      - added
      - removed
      - patch
    ChannelDelivery:
      type: object
      properties:
        pending:
          type: integer
          format: uint
          minimum: 0
        oldest:
          type: string
          description: When the oldest event happened; empty if none waits.
        waitedSeconds:
          type: integer
          format: uint64
          minimum: 0
        lastError:
          type: string
        channels:
          type: array
          items:
            type: string
      required:
      - pending
      - oldest
      - waitedSeconds
      - lastError
    Check:
      type: object
      properties:
        verdict:
          $ref: '#/components/schemas/Verdict2'
          default: unverifiable
        checkedAt:
          type: string
          default: 1970-01-01T00:00:00Z
        beats:
          type: integer
          format: uint32
          minimum: 0
          default: 0
        echoed:
          type: integer
          format: uint32
          minimum: 0
          default: 0
        windowSeconds:
          type: number
          format: double
          default: 0.0
        channel:
          type: string
          default: ''
        reason:
          type: string
          default: ''
        otherConnections:
          type: integer
          format: uint32
          minimum: 0
          description: Connections other than the listener's that Slack counted when it connected.
          default: 0
      required:
      - verdict
      - checkedAt
      - beats
      - echoed
      - windowSeconds
      - channel
      - reason
      - otherConnections
      description: One round of heartbeats.
    CheckRow:
      type: object
      properties:
        name:
          type: string
        kind:
          type: string
          description: '`check-run` or `status`.'
        status:
          type: string
        conclusion:
          type: string
          description: Empty until it has finished.
        failing:
          type: boolean
        url:
          type: string
        summary:
          type: string
        logTail:
          type:
          - string
          - 'null'
          description: The end of a failed job's log.
        logError:
          type:
          - string
          - 'null'
          description: Why there is no log.
      required:
      - name
      - kind
      - status
      - conclusion
      - failing
      - url
      - summary
    ChecksRerun:
      type: object
      properties:
        pullRequest:
          type: string
        checks:
          type: array
          items:
            type: string
          description: The names of the checks that now run.
        repeated:
          type: boolean
          description: Whether they were running already.
      required:
      - pullRequest
      - checks
      - repeated
    ChecksState:
      oneOf:
      - type: string
        enum:
        - failed
        - passed
      - type: string
        const: pending
        description: Some are running, or may yet appear.
      - type: string
        const: absent
        description: None has appeared, and the wait for one is over.
      - type: string
        const: unreadable
        description: The token may not read them.
    Clash:
      type: object
      properties:
        pull:
          type: string
        item:
          type: string
          description: That pull request's work item.
        files:
          type: array
          items:
            type: string
          description: The first few that conflict.
      required:
      - pull
      - item
      - files
    Closed:
      type: object
      properties:
        workItem:
          type: string
        closed:
          type: boolean
          description: False if it was closed already.
        outcome:
          $ref: '#/components/schemas/Completion'
      required:
      - workItem
      - closed
      - outcome
    Closed2:
      type: object
      properties:
        ref:
          type: string
        closed:
          type: boolean
      required:
      - ref
      - closed
    Cluster:
      type: object
      properties:
        name:
          type: string
        member:
          type: string
          description: The one that answers.
        ok:
          type: boolean
        detail:
          type: string
          description: Why it is not ok.
        current:
          type: boolean
          description: If false, what is said of the others is from `heardAt`.
        heardAt:
          type:
          - string
          - 'null'
          description: When this member last heard from the cluster. Null if it never has.
        mayActSeconds:
          type:
          - integer
          - 'null'
          format: uint64
          minimum: 0
          description: For how long this member may act without another renewal. Null before its first lease.
        relay:
          $ref: '#/components/schemas/ClusterRelay'
        members:
          type: array
          items:
            $ref: '#/components/schemas/ClusterMember'
        items:
          type: array
          items:
            $ref: '#/components/schemas/ClusterItem'
          description: Those that are live, or have something unfinished.
        unclaimed:
          type: array
          items:
            type: string
          description: Those with activity or work that no live worker can take.
      required:
      - name
      - member
      - ok
      - detail
      - current
      - heardAt
      - mayActSeconds
      - relay
      - members
      - items
      - unclaimed
    ClusterHealth:
      type: object
      properties:
        ok:
          type: boolean
        detail:
          type: string
          description: Why this member takes no part.
        current:
          type: boolean
          description: If false, `members` is as it was when this member last heard from the cluster.
        members:
          type: array
          items:
            $ref: '#/components/schemas/ClusterMemberHealth'
        polledBy:
          type: array
          uniqueItems: true
          items:
            type: string
          description: 'While this member''s poller only stands by: the members that poll in its place.'
      required:
      - ok
      - detail
      - current
      - members
      - polledBy
    ClusterItem:
      type: object
      properties:
        ref:
          type: string
        state:
          $ref: '#/components/schemas/ClusterItemState'
        owner:
          type:
          - string
          - 'null'
          description: The member of the cluster that owns it.
        stranded:
          type:
          - string
          - 'null'
          description: Why no member works on it now, such as that its owner is lost.
      required:
      - ref
      - state
      description: A busy item.
    ClusterItemState:
      oneOf:
      - type: string
        enum:
        - stranded
      - type: string
        const: active
        description: An agent works for it, or is about to.
      - type: string
        const: queued
        description: It waits for its first place.
      - type: string
        const: resting
        description: It waits for a person, a check or a blocker.
    ClusterMember:
      type: object
      properties:
        name:
          type: string
        state:
          $ref: '#/components/schemas/ClusterMemberState'
        role:
          type: string
          description: '`worker`, or `ingress` for one that runs no agents.'
        release:
          type: string
        leaseSeconds:
          type: integer
          format: uint64
          minimum: 0
        leaseSecondsLeft:
          type:
          - integer
          - 'null'
          format: uint64
          minimum: 0
          description: Until the others may revoke it. Null if it is lost, or while the view is not current.
        heardAt:
          type: string
          description: When its last renewal, or its loss, was heard of here.
        cap:
          type:
          - integer
          - 'null'
          format: uint
          minimum: 0
          description: Its `routing.maxSessions`.
        owned:
          type: integer
          format: uint64
          minimum: 0
          description: Its busy items.
        active:
          type: integer
          format: uint64
          minimum: 0
          description: Those of them for which an agent works, or is about to.
        queued:
          type: integer
          format: uint64
          minimum: 0
          description: Those of them that wait for their first place.
        reads:
          type: array
          items:
            type: string
          description: The repositories and channels that it reads for all, and `alerts` if it raises the shared ones.
        standsByFor:
          type: object
          additionalProperties:
            type: string
          description: Those that it would read if their reader went, each with that reader.
        today:
          $ref: '#/components/schemas/ClusterMemberUsage'
      required:
      - name
      - state
      - role
      - release
      - leaseSeconds
      - leaseSecondsLeft
      - heardAt
      - cap
      - owned
      - active
      - queued
      - reads
      - standsByFor
      - today
    ClusterMemberHealth:
      type: object
      properties:
        name:
          type: string
        state:
          $ref: '#/components/schemas/ClusterMemberState'
        owned:
          type: integer
          format: uint64
          minimum: 0
          description: Its busy items.
      required:
      - name
      - state
      - owned
    ClusterMemberState:
      oneOf:
      - type: string
        enum:
        - live
      - type: string
        const: draining
        description: It takes nothing new, and hands its items over.
      - type: string
        const: silent
        description: It has not renewed its lease for half of it.
      - type: string
        const: lost
        description: Its lease has been revoked, and its items go to others.
    ClusterMemberUsage:
      type: object
      properties:
        tokens:
          type: integer
          format: uint64
          minimum: 0
        workingSeconds:
          type: integer
          format: uint64
          minimum: 0
        knownCost:
          type: number
          format: double
          description: In US dollars.
      required:
      - tokens
      - workingSeconds
      - knownCost
      description: What a member's agents have used since midnight.
    ClusterRelay:
      type: object
      properties:
        pending:
          type: integer
          format: uint32
          minimum: 0
        oldestAt:
          type:
          - string
          - 'null'
      required:
      - pending
      - oldestAt
      description: What this member has accepted, and not published to the cluster yet.
    Collaborator:
      type: object
      properties:
        login:
          type: string
          default: ''
        slack:
          type: string
        addedBy:
          type: string
          default: ''
        addedAt:
          type: string
          default: 1970-01-01T00:00:00Z
        source:
          type: string
          default: ''
        note:
          type: string
          default: ''
      required:
      - login
      - addedBy
      - addedAt
      - source
      - note
      additionalProperties: true
      description: Someone who may talk to this item's agent, and do nothing else.
    Collaborators:
      type: object
      properties:
        users:
          type: array
          items:
            $ref: '#/components/schemas/Collaborator'
          default: []
      required:
      - users
      additionalProperties: true
    Commented:
      type: object
      properties:
        workItem:
          type: string
        url:
          type: string
          description: Empty if the comment was queued.
        posted:
          type: boolean
        repeated:
          type: boolean
          description: Whether an earlier call had already done this.
      required:
      - workItem
      - url
      - posted
      - repeated
    Completion:
      oneOf:
      - type: string
        enum:
        - done
      - type: string
        const: queued
        description: Accepted, and it goes on by itself.
      - type: string
        const: kept
        description: Done, but a checkout was kept so that no work is lost.
      description: How an operation that was not refused has gone.
    ConfigFile:
      type: object
      properties:
        path:
          type: string
        exists:
          type: boolean
        version:
          type: string
          description: The file's `version`, or empty.
        config:
          description: The file as written, without defaults. Values that may hold a secret read `(hidden)`.
      required:
      - path
      - exists
      - version
      - config
    Control:
      type: object
      properties:
        ref:
          type: string
          default: ''
        command:
          type: string
          default: ''
        source:
          type: string
          default: ''
        actor:
          type: string
          default: ''
        requestedAt:
          type: string
          default: 1970-01-01T00:00:00Z
        note:
          type: string
          default: ''
        instance:
          type: string
      required:
      - ref
      - command
      - source
      - actor
      - requestedAt
      - note
      additionalProperties: true
      description: The last command that was obeyed.
    Controlled:
      type: object
      properties:
        verb:
          type: string
        workItem:
          type: string
        effect:
          type: string
          description: '`started`, `queued`, `paused`, `resumed`, `switched`, `stopped`, `cleaned`, `granted` or `revoked`.'
        output:
          type: string
          description: The same in a sentence.
        outcome:
          $ref: '#/components/schemas/Completion'
        kept:
          type: array
          items:
            $ref: '#/components/schemas/Kept'
      required:
      - verb
      - workItem
      - effect
      - output
      - outcome
      - kept
    Created:
      type: object
      properties:
        ref:
          type: string
        url:
          type: string
      required:
      - ref
      - url
    Cycle:
      type: object
      properties:
        itemsSeen:
          type: integer
          format: uint64
          minimum: 0
          description: Open items that have their labels.
          default: 0
        spawns:
          type: integer
          format: uint64
          minimum: 0
          description: Sessions started since the cycle before.
          default: 0
        commentsForwarded:
          type: integer
          format: uint64
          minimum: 0
          description: People's comments and reviews that were new to the inbox.
          default: 0
        closures:
          type: integer
          format: uint64
          minimum: 0
          default: 0
        failures:
          type: integer
          format: uint64
          minimum: 0
          description: Deliveries that are parked.
          default: 0
        errors:
          type: integer
          format: uint64
          minimum: 0
          default: 0
        interrupted:
          type: boolean
          description: Whether a stop cut it short.
          default: false
        scopesPolled:
          type: integer
          format: uint64
          minimum: 0
          description: Repositories that answered.
          default: 0
        scopesFailed:
          type: array
          items:
            $ref: '#/components/schemas/ScopeTrouble'
          default: []
        scopesSkipped:
          type: array
          items:
            $ref: '#/components/schemas/ScopeTrouble'
          default: []
      required:
      - itemsSeen
      - spawns
      - commentsForwarded
      - closures
      - failures
      - errors
      - interrupted
      - scopesPolled
      - scopesFailed
      - scopesSkipped
    Daemon:
      type: object
      properties:
        daemon:
          type: string
        enabled:
          type: boolean
        state:
          $ref: '#/components/schemas/State'
        running:
          type: boolean
        pid:
          type: integer
          format: uint32
          minimum: 0
          description: 0 when it is not running.
        restarts:
          type: integer
          format: uint64
          minimum: 0
          description: How often it has died since it was last stopped on purpose.
        detail:
          type: string
          description: Why it is down.
        pidfile:
          type: string
        logfile:
          type: string
        startedAt:
          type: string
        lastCycleAt:
          type: string
      required:
      - daemon
      - enabled
      - state
      - running
      - pid
      - restarts
      - detail
      - pidfile
      - logfile
      - startedAt
      - lastCycleAt
    DaemonControl:
      type: object
      properties:
        daemon:
          type: string
        verb:
          $ref: '#/components/schemas/DaemonVerb'
        running:
          type: boolean
        pid:
          type: integer
          format: uint32
          minimum: 0
        exitCode:
          type: integer
          format: uint8
          minimum: 0
          maximum: 255
          description: 0 if it did what was asked, else 1.
        output:
          type: string
      required:
      - daemon
      - verb
      - running
      - pid
      - exitCode
      - output
    DaemonVerb:
      type: string
      enum:
      - start
      - stop
    Diff:
      type: object
      properties:
        base:
          type: string
          description: The branch that the work is compared with, from where the two parted.
        files:
          type: array
          items:
            $ref: '#/components/schemas/ChangedFile'
          description: The first 300 that differ, committed or not.
        totalFiles:
          type: integer
          format: uint
          minimum: 0
      required:
      - base
      - files
      - totalFiles
    Drained:
      type: object
      properties:
        member:
          type: string
        draining:
          type: boolean
          description: Whether it now hands its items over, and takes no new ones.
      required:
      - member
      - draining
    Ended:
      type: object
      properties:
        state:
          type: string
          default: ''
        kind:
          type: string
          default: ''
        reason:
          type: string
          description: '`issue-closed`, `pr-merged` or `pr-closed`.'
          default: ''
        source:
          type: string
          default: ''
        actor:
          type:
          - string
          - 'null'
          default: null
        outcome:
          type: string
          description: '`completed`, `cancelled`, `closed-externally` or `unknown`.'
          default: ''
        at:
          type: string
          default: 1970-01-01T00:00:00Z
      required:
      - state
      - kind
      - reason
      - source
      - actor
      - outcome
      - at
      additionalProperties: true
    EndpointRow:
      type: object
      properties:
        workItem:
          $ref: '#/components/schemas/ItemParts'
        harness:
          type: string
          default: ''
        harnessSessionId:
          type: string
          description: Empty until its agent is first started.
          default: ''
        cwd:
          type: string
          default: ''
        status:
          $ref: '#/components/schemas/SessionStatus'
          default: active
        createdAt:
          type: string
          default: 1970-01-01T00:00:00Z
        lastEventAt:
          type:
          - string
          - 'null'
          default: null
        tmuxTarget:
          type: string
          description: Empty for a pull request that shares its work item's agent.
          default: ''
        recentDeliveries:
          type: array
          items:
            type: string
          default: []
        model:
          type: string
        effort:
          type: string
        harnessArgs:
          type: array
          items:
            type: string
        url:
          type: string
        agent:
          anyOf:
          - $ref: '#/components/schemas/AgentStatus'
          - type: 'null'
          description: Absent for a session that is closed, shared or not started yet.
        tokens:
          type:
          - integer
          - 'null'
          format: uint64
          minimum: 0
        pullRequest:
          anyOf:
          - $ref: '#/components/schemas/PullRequestRow'
          - type: 'null'
          description: How it stands, if it is a pull request.
        permissionRequests:
          type: array
          items:
            $ref: '#/components/schemas/PermissionRequest'
      required:
      - workItem
      - harness
      - harnessSessionId
      - cwd
      - status
      - createdAt
      - lastEventAt
      - tmuxTarget
      - recentDeliveries
      - url
      - agent
      - tokens
      additionalProperties: true
    EnvironmentRow:
      type: object
      properties:
        ref:
          type: string
        tmuxTarget:
          type: string
        verdict:
          $ref: '#/components/schemas/Verdict'
        stale:
          type: array
          items:
            type: string
          description: The variables that differ, or that it must not hold.
        pids:
          type: array
          items:
            type: integer
            format: int32
      required:
      - ref
      - tmuxTarget
      - verdict
      - stale
      - pids
    EventRecord:
      type: object
      properties:
        ts:
          type: string
          description: UTC, with milliseconds.
        source:
          type: string
          description: The kind of process that wrote it.
          default: ''
        event:
          type: string
          description: The type, such as `session.spawned`.
        level:
          $ref: '#/components/schemas/Level'
        pid:
          type: integer
          format: uint32
          minimum: 0
          default: 0
      required:
      - ts
      - source
      - event
      - level
      - pid
      additionalProperties: true
    Failure:
      type: object
      properties:
        detail:
          oneOf:
          - type: string
          - type: array
            items:
              $ref: '#/components/schemas/Mistake'
        kind:
          enum:
          - invalid
          - config
          - not-found
          - refused
          - unavailable
          - failed
        instance:
          type: string
        token:
          description: 'With 401: what is amiss with it.'
          enum:
          - missing
          - wrong
          - unset
        candidates:
          type: array
          items:
            type: string
        exitCode:
          type: integer
        messages:
          type: array
          items:
            type: object
            properties:
              stream:
                enum:
                - out
                - err
              text:
                type: string
            required:
            - stream
            - text
      required:
      - detail
    Fleet:
      type: object
      properties:
        role:
          $ref: '#/components/schemas/Role'
        name:
          type: string
        instances:
          type: array
          items:
            $ref: '#/components/schemas/InstanceRow'
          description: This instance first, then a manager's members in the config's order.
      required:
      - role
      - name
      - instances
    Gate:
      type: object
      properties:
        node:
          type: string
        since:
          type: string
        answer:
          type: string
          description: What to type.
        kind:
          $ref: '#/components/schemas/GateKind'
        pullRequest:
          type:
          - string
          - 'null'
          description: Set when the gate is a pull request's own, which is best answered there.
        refused:
          type:
          - string
          - 'null'
          description: Why the last answer was not taken.
      required:
      - node
      - since
      - answer
      - kind
      description: An open human gate.
    GateAnswered:
      type: object
      properties:
        workItem:
          type: string
        passed:
          type: boolean
          description: Whether the loop has left the gate.
        detail:
          type: string
          description: What became of the words.
      required:
      - workItem
      - passed
      - detail
    GateKind:
      oneOf:
      - type: string
        enum:
        - approval
        - selection
        - goal
        - brief
      - type: string
        const: reply
        description: '`done`, or more work.'
      description: What a human gate waits for.
    Gateway:
      type: object
      properties:
        configured:
          type: boolean
        state:
          type: string
      required:
      - configured
      - state
      description: For clients of the Python release, which ask before they offer its screens.
    Graph:
      type: object
      properties:
        version:
          type: integer
          format: uint32
          minimum: 0
        name:
          type: string
        start:
          type: string
        specRoot:
          type: string
        nodes:
          type: array
          items:
            $ref: '#/components/schemas/GraphNode'
        edges:
          type: array
          items:
            $ref: '#/components/schemas/GraphEdge'
      required:
      - version
      - name
      - start
      - specRoot
      - nodes
      - edges
    GraphClaim:
      type: object
      properties:
        node:
          type: string
        status:
          $ref: '#/components/schemas/NodeStatus'
        outcome:
          type: string
        moved:
          type: boolean
        currentNode:
          type: string
        messages:
          type: array
          items:
            type: string
        reason:
          type: string
          description: '`already-past`, `not-current`, `not-started`, `busy`, `second-opinion` or empty.'
      required:
      - node
      - status
      - outcome
      - moved
      - currentNode
      - messages
      - reason
    GraphEdge:
      type: object
      additionalProperties: false
      properties:
        from:
          type: string
        to:
          type: string
        on:
          type: string
          default: pass
      required:
      - from
      - to
      - on
    GraphForced:
      type: object
      properties:
        workItem:
          type: string
        fromNode:
          type: string
        toNode:
          type: string
        reason:
          type: string
        warnings:
          type: array
          items:
            type: string
      required:
      - workItem
      - fromNode
      - toNode
      - reason
      - warnings
    GraphNode:
      type: object
      additionalProperties: false
      properties:
        id:
          type: string
        phase:
          type: string
          description: The suffix of its `loop:` label. Empty keeps the phase before it.
          default: ''
        actor:
          $ref: '#/components/schemas/NodeActor'
          default: agent
        produces:
          type: array
          items:
            type: string
          description: Files in the spec folder; `a.md|b.md` is exactly one of the two.
          default: []
        command:
          type: string
          description: A slash command that the assignment names.
          default: ''
        stage:
          type: string
          default: ''
        session:
          type: string
          default: new
        required:
          type: boolean
          default: false
        optional:
          type: boolean
          description: What it produces may be absent.
          default: false
        skippable:
          type: boolean
          default: false
        optIn:
          type: boolean
          default: false
        requiresHandoff:
          type: boolean
          description: There are no handoffs, so such a node is always skipped.
          default: false
        description:
          type: string
          default: ''
        maxAttempts:
          type: integer
          format: uint32
          minimum: 0
          default: 3
        terminal:
          type: boolean
          default: false
      required:
      - id
      - phase
      - actor
      - produces
      - command
      - stage
      - session
      - required
      - optional
      - skippable
      - optIn
      - requiresHandoff
      - description
      - maxAttempts
      - terminal
    GraphParked:
      type: object
      properties:
        node:
          type: string
          default: ''
        reason:
          type: string
          default: ''
        since:
          type: string
          default: ''
      required:
      - node
      - reason
      - since
    GraphRejected:
      type: object
      properties:
        token:
          type: string
        why:
          type: string
      required:
      - token
      - why
    GraphReport:
      type: object
      properties:
        workItem:
          type: string
        currentNode:
          type: string
        ok:
          type: boolean
          description: Whether every node up to and including the current one is met.
        parked:
          anyOf:
          - $ref: '#/components/schemas/GraphParked'
          - type: 'null'
        nodes:
          type: array
          items:
            $ref: '#/components/schemas/NodeReport'
        statePath:
          type:
          - string
          - 'null'
        stateFound:
          type:
          - boolean
          - 'null'
        pointer:
          type:
          - string
          - 'null'
          description: The stored position.
        repoResolved:
          type:
          - boolean
          - 'null'
          description: Present, and false, only when `repo` is not a directory. The position is then unknown.
        archived:
          anyOf:
          - $ref: '#/components/schemas/Archived'
          - type: 'null'
          description: How the item ended, when that is all that is left of it.
      required:
      - workItem
      - currentNode
      - ok
      - parked
      - nodes
    GraphRepos:
      type: object
      properties:
        workItem:
          type: string
        declared:
          type: array
          items:
            type: string
        rejected:
          type: array
          items:
            $ref: '#/components/schemas/GraphRejected'
        previous:
          type:
          - array
          - 'null'
          items:
            type: string
      required:
      - workItem
      - declared
      - rejected
    GraphSkipped:
      type: object
      properties:
        workItem:
          type: string
        declared:
          type: array
          items:
            type: string
        rejected:
          type: array
          items:
            $ref: '#/components/schemas/GraphRejected'
        reason:
          type: string
        warnings:
          type: array
          items:
            type: string
      required:
      - workItem
      - declared
      - rejected
      - reason
      - warnings
    Health:
      type: object
      properties:
        status:
          $ref: '#/components/schemas/HealthVerdict'
        version:
          type: string
        configPath:
          type: string
        stateRoot:
          type: string
        ingresses:
          type: array
          items:
            $ref: '#/components/schemas/Ingress'
        cluster:
          anyOf:
          - $ref: '#/components/schemas/ClusterHealth'
          - type: 'null'
          description: On a member of a cluster.
        observations:
          type: array
          items:
            $ref: '#/components/schemas/Observation'
        role:
          anyOf:
          - $ref: '#/components/schemas/Role'
          - type: 'null'
          description: On a manager.
        instances:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/MemberHealth'
          description: A manager's members. One that is not live makes it degraded.
      required:
      - status
      - version
      - configPath
      - stateRoot
      - ingresses
      - observations
    HealthVerdict:
      oneOf:
      - type: string
        enum:
        - degraded
      - type: string
        const: ok
        description: Every enabled ingress is up, and a cluster is reached.
    InboxChange:
      type: object
      properties:
        rows:
          type: array
          items:
            $ref: '#/components/schemas/InboxRow'
      required:
      - rows
    InboxRow:
      type: object
      properties:
        id:
          type: integer
          format: int64
        workItem:
          type: string
        state:
          $ref: '#/components/schemas/RowState'
        kind:
          type: string
        actor:
          type:
          - string
          - 'null'
        excerpt:
          type: string
          description: The first words of what was written.
        attempts:
          type: integer
          format: uint32
          minimum: 0
        note:
          type: string
          description: What it waits for, why it failed, or how it ended.
        acceptedAt:
          type: string
        changedAt:
          type: string
      required:
      - id
      - workItem
      - state
      - kind
      - actor
      - excerpt
      - attempts
      - note
      - acceptedAt
      - changedAt
    Ingress:
      type: object
      properties:
        name:
          type: string
        enabled:
          type: boolean
        running:
          type: boolean
        state:
          $ref: '#/components/schemas/State'
        detail:
          type: string
          description: Why it counts as down.
      required:
      - name
      - enabled
      - running
      - state
      - detail
    InstanceReport:
      type: object
      properties:
        name:
          type: string
        role:
          $ref: '#/components/schemas/Role'
        scope:
          $ref: '#/components/schemas/ScopeReport'
        managed:
          type: array
          items:
            $ref: '#/components/schemas/Managed'
        sessionCount:
          type: integer
          format: uint
          minimum: 0
      required:
      - name
      - role
      - scope
      - managed
      - sessionCount
    InstanceRow:
      type: object
      properties:
        name:
          type: string
        url:
          type: string
        state:
          $ref: '#/components/schemas/InstanceState'
        version:
          type: string
        mode:
          type: string
        managedCount:
          type: integer
          format: uint
          minimum: 0
        sessionCount:
          type: integer
          format: uint
          minimum: 0
        probedAt:
          type: string
        detail:
          type:
          - string
          - 'null'
          description: Why it is not live.
      required:
      - name
      - url
      - state
      - version
      - mode
      - managedCount
      - sessionCount
      - probedAt
    InstanceState:
      oneOf:
      - type: string
        enum:
        - live
        - unreachable
      - type: string
        const: mismatched
        description: It answers under another name, or is a manager.
    ItemParts:
      type: object
      properties:
        ref:
          type: string
        provider:
          type: string
        owner:
          type: string
        repo:
          type: string
        number:
          type: integer
          format: uint64
          minimum: 0
      required:
      - ref
      - provider
      - owner
      - repo
      - number
    ItemRecord:
      type: object
      properties:
        ref:
          type: string
        url:
          type: string
          default: ''
        title:
          type: string
          description: As it stood when the item was started.
        control:
          anyOf:
          - $ref: '#/components/schemas/Control'
          - type: 'null'
        lifecycle:
          anyOf:
          - $ref: '#/components/schemas/Lifecycle'
          - type: 'null'
        ended:
          anyOf:
          - $ref: '#/components/schemas/Ended'
          - type: 'null'
        collaborators:
          anyOf:
          - $ref: '#/components/schemas/Collaborators'
          - type: 'null'
      required:
      - ref
      - url
      additionalProperties: true
    Kept:
      type: object
      properties:
        path:
          type: string
        why:
          type: string
      required:
      - path
      - why
      description: A checkout that was left in place.
    LabelledIssue:
      type: object
      properties:
        ref:
          type: string
        url:
          type: string
        title:
          type: string
          description: As it reads now, whoever wrote it.
        author:
          type:
          - string
          - 'null'
        trusted:
          type: boolean
          description: Whether its author is authorized. A start approves anyone's text as it stands.
        live:
          type: boolean
          description: Whether it was started here, and has not been stopped.
      required:
      - ref
      - url
      - title
      - author
      - trusted
      - live
    LabelledRow:
      anyOf:
      - $ref: '#/components/schemas/LabelledIssue'
      - type: object
        properties:
          repository:
            type: string
          error:
            type: string
        required:
        - repository
        - error
        description: A repository whose issues could not be listed. It hides no other's.
    Level:
      type: string
      enum:
      - debug
      - info
      - warning
      - error
    Lifecycle:
      type: object
      properties:
        startedAt:
          type:
          - string
          - 'null'
        closedAt:
          type:
          - string
          - 'null'
          description: When it was last closed, if it has been reopened since.
      additionalProperties: true
    Linked:
      type: object
      properties:
        workItem:
          type: string
        pullRequest:
          type: string
        linked:
          type: boolean
          description: False if it was linked already.
        labels:
          type: array
          items:
            type: string
          description: The arming labels that the pull request gets.
      required:
      - workItem
      - pullRequest
      - linked
      - labels
    Managed:
      type: object
      properties:
        ref:
          type: string
        sources:
          type: array
          items:
            type: string
          description: Any of `declared`, `session` and `control`.
        url:
          type: string
      required:
      - ref
      - sources
      - url
    MarkdownKind:
      type: string
      enum:
      - document
      - paragraph
      - heading
      - quotation
      - code-block
      - list
      - item
      - ticked
      - unticked
      - table
      - head-row
      - row
      - cell
      - rule
      - break
      - emphasis
      - strong
      - struck
      - link
      - image
      - code
      - text
    MarkdownNode:
      type: object
      properties:
        kind:
          $ref: '#/components/schemas/MarkdownKind'
        text:
          type: string
          description: Of `text` and `code`. HTML in the source is text.
        url:
          type:
          - string
          - 'null'
          description: Of a `link` or an `image`, as written.
        number:
          type:
          - integer
          - 'null'
          format: uint64
          minimum: 0
          description: A heading's level, or a numbered list's first number.
        children:
          type: array
          items:
            $ref: '#/components/schemas/MarkdownNode'
      required:
      - kind
    MarkdownTrees:
      type: object
      properties:
        trees:
          type: array
          items:
            $ref: '#/components/schemas/MarkdownNode'
          description: One for each text.
      required:
      - trees
    McpEndpoint:
      type: object
      properties:
        enabled:
          type: boolean
        path:
          type: string
      required:
      - enabled
      - path
    MemberHealth:
      type: object
      properties:
        name:
          type: string
        url:
          type: string
        state:
          $ref: '#/components/schemas/InstanceState'
        detail:
          type: string
      required:
      - name
      - url
      - state
      - detail
    Merged:
      type: object
      properties:
        pullRequest:
          type: string
        merged:
          type: boolean
          description: False while it waits in the repository's merge queue.
        sha:
          type: string
          description: The merge commit; empty until then.
      required:
      - pullRequest
      - merged
      - sha
    Mistake:
      type: object
      properties:
        type:
          type: string
        loc:
          type: array
          items:
            type: string
          description: '`query` or `body`, then the field.'
        msg:
          type: string
        input:
          description: What was sent there.
      required:
      - type
      - loc
      - msg
      - input
      description: A field that is missing or of the wrong type.
    NodeActor:
      oneOf:
      - type: string
        enum:
        - agent
        - human
      - type: string
        const: code
        description: Its exit hooks run as soon as it is entered.
    NodeReport:
      type: object
      properties:
        node:
          type: string
        status:
          $ref: '#/components/schemas/NodeStatus'
        outcome:
          type: string
        messages:
          type: array
          items:
            type: string
        forced:
          type: boolean
        attempts:
          type: integer
          format: uint32
          minimum: 0
      required:
      - node
      - status
      - outcome
      - messages
      - forced
      - attempts
    NodeStatus:
      oneOf:
      - type: string
        enum:
        - pass
        - skip
        - wait
        - block
        - escalated
        - refused
        - busy
      - type: string
        const: noop
        description: 'Of a claim: there was nothing to do.'
    Observation:
      type: object
      properties:
        kind:
          type: string
          description: A stable kebab-case name that scripts can match, such as `delivery-parked`.
        subject:
          type: string
          description: 'What it is about: a work item, a repository, a unit, a file.'
        detail:
          type: string
        fix:
          type: string
          description: What to do, as a command where there is one.
      required:
      - kind
      - subject
      - detail
      - fix
    Outcome:
      type: string
      enum:
      - started
      - resumed
      - already-running
      - stopped
      - not-running
      - created
      - deleted
      - failed
    PermissionAnswered:
      type: object
      properties:
        id:
          type: string
        workItem:
          type: string
          description: The work item or standing session.
        effect:
          type: string
          description: '`allowed` or `denied`.'
      required:
      - id
      - workItem
      - effect
    PermissionRequest:
      type: object
      properties:
        id:
          type: string
        workItem:
          type: string
          description: The work item or standing session.
        session:
          type: string
          description: 'Whose agent asks: the same, or one of the item''s pull requests.'
        tool:
          type: string
        input:
          type: string
          description: The tool's input, with invisible characters spelled out and known secrets masked.
        whole:
          type: boolean
          description: If false, `input` is only its beginning, and it can be allowed only in the agent's terminal.
        at:
          type: string
      required:
      - id
      - workItem
      - session
      - tool
      - input
      - whole
      - at
    Presence:
      oneOf:
      - type: string
        enum:
        - running
        - stopped
      - type: string
        const: absent
        description: Declared, and never started.
    Printed:
      description: What the CLI would print, and exit with.
      type: object
      properties:
        exitCode:
          type: integer
        messages:
          type: array
          items:
            type: object
            properties:
              stream:
                enum:
                - out
                - err
              text:
                type: string
            required:
            - stream
            - text
      required:
      - exitCode
      - messages
    PullChecks:
      type: object
      properties:
        pullRequest:
          type: string
        url:
          type: string
        headSha:
          type: string
        rollup:
          $ref: '#/components/schemas/Rollup'
        checks:
          type: array
          items:
            $ref: '#/components/schemas/CheckRow'
      required:
      - pullRequest
      - url
      - headSha
      - rollup
      - checks
    PullCreated:
      type: object
      properties:
        workItem:
          type: string
        pullRequest:
          type: string
        url:
          type: string
        base:
          type: string
        head:
          type: string
        created:
          type: boolean
          description: False if the branch already had an open pull request, which is the one returned.
        linked:
          type: boolean
        labels:
          type: array
          items:
            type: string
      required:
      - workItem
      - pullRequest
      - url
      - base
      - head
      - created
      - linked
      - labels
    PullRequestChecks:
      type: object
      properties:
        state:
          $ref: '#/components/schemas/ChecksState'
          default: pending
        passed:
          type: array
          items:
            type: string
          default: []
        skipped:
          type: array
          items:
            type: string
          description: Neutral ones too. They stand in nothing's way.
          default: []
        failed:
          type: array
          items:
            type: string
          description: Cancelled ones too.
          default: []
        running:
          type: array
          items:
            type: string
          default: []
      required:
      - state
      - passed
      - skipped
      - failed
      - running
      description: The checks of the head commit, by name.
    PullRequestRow:
      type: object
      properties:
        ref:
          type: string
        url:
          type: string
        title:
          type: string
          description: Empty until the first look.
        stage:
          $ref: '#/components/schemas/PullStage'
        draft:
          type: boolean
        mergeable:
          type:
          - boolean
          - 'null'
          description: False for a conflict with its base; null while that is not known.
        checks:
          $ref: '#/components/schemas/PullRequestChecks'
        review:
          $ref: '#/components/schemas/ReviewStanding'
        clashes:
          type: array
          items:
            $ref: '#/components/schemas/Clash'
          description: Our other open pull requests that it will conflict with.
        summary:
          type: string
          description: All of that in a few words.
        usage:
          anyOf:
          - $ref: '#/components/schemas/Usage'
          - type: 'null'
          description: In the report, what it took, once it is merged.
      required:
      - ref
      - url
      - title
      - stage
      - draft
      - mergeable
      - checks
      - review
      - clashes
      - summary
    PullStage:
      oneOf:
      - type: string
        enum:
        - open
        - merged
      - type: string
        const: closed
        description: Without a merge.
    PullStatus:
      type: object
      properties:
        pullRequest:
          type: string
        url:
          type: string
        state:
          type: string
        merged:
          type: boolean
        mergeable:
          type:
          - boolean
          - 'null'
          description: Null while the forge is still working it out.
        mergeableState:
          type: string
        draft:
          type: boolean
        headSha:
          type: string
        checks:
          $ref: '#/components/schemas/Rollup'
      required:
      - pullRequest
      - url
      - state
      - merged
      - mergeable
      - mergeableState
      - draft
      - headSha
      - checks
    PullThreads:
      type: object
      properties:
        pullRequest:
          type: string
        threads:
          type: array
          items:
            $ref: '#/components/schemas/Thread'
      required:
      - pullRequest
      - threads
    Readied:
      type: object
      properties:
        pullRequest:
          type: string
        ready:
          type: boolean
        changed:
          type: boolean
          description: False if it was not a draft.
      required:
      - pullRequest
      - ready
      - changed
    Receipt:
      type: object
      properties:
        pullRequest:
          type: string
        head:
          type: string
        startedBy:
          type:
          - string
          - 'null'
        harness:
          type: string
        model:
          type:
          - string
          - 'null'
          description: Null for the harness's own default.
        confined:
          type:
          - boolean
          - 'null'
          description: Null if the agent could not be looked at.
        checks:
          type: array
          items:
            type: string
          description: Those that passed.
        tokens:
          type:
          - integer
          - 'null'
          format: uint64
          minimum: 0
          description: What the agent's conversation had used by then.
        secondOpinion:
          anyOf:
          - $ref: '#/components/schemas/SecondOpinion'
          - type: 'null'
          description: What the reviewer found in this head. Null without `routing.review.harness`.
          default: null
      required:
      - pullRequest
      - head
      - startedBy
      - harness
      - model
      - confined
      - checks
      - tokens
      - secondOpinion
      description: How a head commit that was ready came about.
    RefusedHost:
      type: object
      properties:
        host:
          type: string
        at:
          type: string
        reason:
          type: string
        fix:
          type: string
        routine:
          type: boolean
          description: The agent's CLI asks for it by itself, and works without.
      required:
      - host
      - at
      - reason
      - fix
      - routine
    Registered:
      type: object
      properties:
        workItem:
          type: string
        harness:
          type: string
        harnessSessionId:
          type: string
      required:
      - workItem
      - harness
      - harnessSessionId
    Registration:
      type: object
      properties:
        path:
          type: string
        exists:
          type: boolean
        changed:
          type: array
          items:
            type: string
          description: The dotted keys whose values differ now.
        restartRequired:
          type: array
          items:
            type: string
          description: Those of them that take effect at the next restart.
        written:
          type: boolean
        config: true
        instance:
          type: string
          description: The member's name.
      required:
      - path
      - exists
      - changed
      - restartRequired
      - written
      - config
      - instance
    Replied:
      type: object
      properties:
        workItem:
          type: string
        delivered:
          type: boolean
          description: False while it waits in the inbox, from where it will still be delivered.
        detail:
          type: string
          description: What it waits for.
      required:
      - workItem
      - delivered
      - detail
    Replied2:
      type: object
      properties:
        name:
          type: string
        queued:
          type: boolean
          description: It is in the outbox, from where it reaches the thread exactly once.
      required:
      - name
      - queued
    Report:
      type: object
      properties:
        sessions:
          type: array
          items:
            $ref: '#/components/schemas/Change'
        ok:
          type: boolean
      required:
      - sessions
      - ok
    ReportRow:
      type: object
      properties:
        section:
          $ref: '#/components/schemas/ReportSection'
        ref:
          type: string
        url:
          type: string
        title:
          type: string
        owner:
          type:
          - string
          - 'null'
          description: The member of the cluster that owns it.
        stranded:
          type:
          - string
          - 'null'
          description: Why no member works on it now, such as that its owner is lost.
        summary:
          type: string
          description: What it does, what it waits for, or why it needs you. Outside text is in backticks.
        action:
          type:
          - string
          - 'null'
          description: What a person is to do.
        asked:
          type: array
          items:
            type: string
          description: Who that person is.
        queuePosition:
          type:
          - integer
          - 'null'
          format: uint
          minimum: 0
          description: Its place in the queue, from 1.
        blockedBy:
          type: array
          items:
            type: string
        blockerUrls:
          type: array
          items:
            type: string
          description: Their addresses, in that order.
        pullRequests:
          type: array
          items:
            $ref: '#/components/schemas/PullRequestRow'
        receipt:
          anyOf:
          - $ref: '#/components/schemas/Receipt'
          - type: 'null'
          description: That of its newest pull request whose head has one.
        usage:
          anyOf:
          - $ref: '#/components/schemas/Usage'
          - type: 'null'
          description: All that its agents have used.
      required:
      - section
      - ref
      - url
      - title
      - summary
      - action
      - asked
      - queuePosition
      - blockedBy
      - blockerUrls
      - pullRequests
      - receipt
      - usage
      description: Empty without a cluster.
    ReportSection:
      type: string
      enum:
      - ready
      - needs-you
      - working
      - queued
      - merged
    Reset:
      type: object
      properties:
        workItem:
          type: string
        found:
          type: boolean
          description: Whether there was anything to forget.
        kept:
          type: array
          items:
            $ref: '#/components/schemas/Kept'
        outcome:
          $ref: '#/components/schemas/Completion'
      required:
      - workItem
      - found
      - kept
      - outcome
    Resolved:
      type: object
      properties:
        pullRequest:
          type: string
        thread:
          type: string
        resolved:
          type: boolean
      required:
      - pullRequest
      - thread
      - resolved
    RestartOutcome:
      oneOf:
      - type: string
        enum:
        - restarted
        - would-restart
        - failed
      - type: string
        const: skipped
        description: |-
          It was just stopped, is asleep, or has no conversation. Its next message starts it with the new
          values.
      - type: string
        const: unverified
        description: Restarted, on a host that doesn't show a process's environment.
      - type: string
        const: stale
        description: Restarted, and still holding an old value.
    Restarted:
      type: object
      properties:
        ref:
          type: string
        tmuxTarget:
          type: string
        outcome:
          $ref: '#/components/schemas/RestartOutcome'
        detail:
          type: string
      required:
      - ref
      - tmuxTarget
      - outcome
      - detail
    Restarts:
      type: object
      properties:
        sessions:
          type: array
          items:
            $ref: '#/components/schemas/Restarted'
      required:
      - sessions
    ReviewStanding:
      oneOf:
      - type: string
        enum:
        - awaited
        - changes-requested
      - type: string
        const: approved
        description: An authorized person has approved this head, and no request for changes stands.
    Role:
      type: string
      enum:
      - worker
      - manager
    Rollup:
      type: object
      properties:
        conclusion:
          type: string
          description: '`failure`, `pending`, `success`, or `none` when there are no checks.'
        total:
          type: integer
          format: uint
          minimum: 0
        failing:
          type: array
          items:
            type: string
          description: The names of those that failed or were cancelled, and of those still running.
        pending:
          type: array
          items:
            type: string
      required:
      - conclusion
      - total
      - failing
      - pending
    RowState:
      oneOf:
      - type: string
        enum:
        - sent
        - done
      - type: string
        const: new
        description: Stored, not yet decided.
      - type: string
        const: queued
        description: Meant for an agent, and waiting its turn.
      - type: string
        const: waiting
        description: Waiting for a free place under `routing.maxSessions`, or for a usage limit's reset.
      - type: string
        const: held
        description: Waiting for `resume`.
      - type: string
        const: sending
        description: In a prompt that is being typed; tmux knows how far it came.
      - type: string
        const: confirmed
        description: The harness has taken the prompt; its transcript doesn't show it yet.
      - type: string
        const: unconfirmed
        description: Sent, but the harness never said so. Shown, never blindly repeated.
      - type: string
        const: parked
        description: Failed too often; waits for `inbox retry` or `inbox drop`.
    Said:
      type: object
      properties:
        name:
          type: string
        delivered:
          type: boolean
          description: False while it waits in the inbox, from where it will still be delivered.
        detail:
          type: string
          description: What it waits for.
      required:
      - name
      - delivered
      - detail
    Saved:
      type: object
      properties:
        path:
          type: string
        exists:
          type: boolean
        changed:
          type: array
          items:
            type: string
          description: The dotted keys whose values differ now.
        restartRequired:
          type: array
          items:
            type: string
          description: Those of them that take effect at the next restart.
        written:
          type: boolean
        config: true
      required:
      - path
      - exists
      - changed
      - restartRequired
      - written
      - config
    ScheduledRestart:
      type: object
      properties:
        scheduled:
          type: boolean
        pid:
          type: integer
          format: uint32
          minimum: 0
          description: 0 under systemd, where a unit of its own does the restart.
        withUpgrade:
          type: boolean
          description: 'Always false: upgrading is the package manager''s job.'
        logfile:
          type: string
          description: Empty under systemd, where the journal has the output.
      required:
      - scheduled
      - pid
      - withUpgrade
      - logfile
    ScopeMode:
      type: string
      enum:
      - open
      - addressed
      - locked
    ScopeReport:
      type: object
      properties:
        mode:
          $ref: '#/components/schemas/ScopeMode'
        workItems:
          type: array
          items:
            type: string
      required:
      - mode
      - workItems
    ScopeTrouble:
      type: object
      properties:
        scope:
          type: string
          default: ''
        error:
          type: string
          default: ''
        permanent:
          type: boolean
          description: Whether it will last until somebody acts.
          default: false
      required:
      - scope
      - error
      - permanent
      description: A repository that was not polled, or only in part.
    SecondOpinion:
      type: object
      properties:
        commit:
          type: string
        harness:
          type: string
      required:
      - commit
      - harness
      oneOf:
      - type: object
        properties:
          verdict:
            type: string
            const: clean
        required:
        - verdict
      - type: object
        properties:
          verdict:
            type: string
            const: findings
          text:
            type: string
        required:
        - verdict
        - text
        description: The reviewer's own words.
      - type: object
        properties:
          verdict:
            type: string
            const: failed
          text:
            type: string
        required:
        - verdict
        - text
        description: Why there is none.
    ServiceRow:
      type: object
      properties:
        service:
          type: string
        enabled:
          type: boolean
        state:
          $ref: '#/components/schemas/State'
        running:
          type: boolean
          description: Whether a daemon holds its lock.
        pid:
          type: integer
          format: uint32
          minimum: 0
        hosted:
          type: boolean
          description: Whether it runs inside the API's process.
        detail:
          type: string
          description: Why an enabled service is down.
        restarts:
          type: integer
          format: uint64
          minimum: 0
          description: How often it has died since it was last stopped on purpose.
        failure:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        unit:
          anyOf:
          - $ref: '#/components/schemas/UnitState'
          - type: 'null'
        pidfile:
          type: string
        logfile:
          type: string
        startedAt:
          type: string
        lastCycleAt:
          type: string
        intervalSeconds:
          type:
          - integer
          - 'null'
          format: uint64
          minimum: 0
        lastCycle:
          anyOf:
          - $ref: '#/components/schemas/Cycle'
          - type: 'null'
        url:
          type:
          - string
          - 'null'
        healthy:
          type:
          - boolean
          - 'null'
          description: Whether `/health` answered with this state root.
        mcp:
          anyOf:
          - $ref: '#/components/schemas/McpEndpoint'
          - type: 'null'
      required:
      - service
      - enabled
      - state
      - running
      - pid
      - hosted
      - detail
      - restarts
      - pidfile
      - logfile
      - startedAt
      - lastCycleAt
    SessionEnvironment:
      type: object
      properties:
        configured:
          type: boolean
          description: Whether the config has an env file or passes anything through.
        running:
          type: integer
          format: uint
          minimum: 0
        stale:
          type: integer
          format: uint
          minimum: 0
        unverified:
          type: integer
          format: uint
          minimum: 0
        sessions:
          type: array
          items:
            $ref: '#/components/schemas/EnvironmentRow'
      required:
      - configured
      - running
      - stale
      - unverified
      - sessions
      description: How the agents' environments compare with the config. It holds names, never values.
    SessionRow:
      type: object
      properties:
        ref:
          type: string
        workItem:
          $ref: '#/components/schemas/ItemParts'
        harness:
          type: string
          default: ''
        harnessSessionId:
          type: string
          description: Empty until its agent is first started.
          default: ''
        cwd:
          type: string
          default: ''
        status:
          $ref: '#/components/schemas/SessionStatus'
          default: active
        createdAt:
          type: string
          default: 1970-01-01T00:00:00Z
        lastEventAt:
          type:
          - string
          - 'null'
          default: null
        tmuxTarget:
          type: string
          description: Empty for a pull request that shares its work item's agent.
          default: ''
        recentDeliveries:
          type: array
          items:
            type: string
          default: []
        model:
          type: string
        effort:
          type: string
        harnessArgs:
          type: array
          items:
            type: string
        url:
          type: string
        agent:
          anyOf:
          - $ref: '#/components/schemas/AgentStatus'
          - type: 'null'
          description: Absent for a session that is closed, shared or not started yet.
        tokens:
          type:
          - integer
          - 'null'
          format: uint64
          minimum: 0
        pullRequest:
          anyOf:
          - $ref: '#/components/schemas/PullRequestRow'
          - type: 'null'
          description: How it stands, if it is a pull request.
        permissionRequests:
          type: array
          items:
            $ref: '#/components/schemas/PermissionRequest'
        pullRequests:
          type: array
          items:
            $ref: '#/components/schemas/EndpointRow'
        owner:
          type:
          - string
          - 'null'
          description: The member of the cluster that owns it.
        stranded:
          type:
          - string
          - 'null'
          description: Why no member works on it now, such as that its owner is lost.
        control:
          anyOf:
          - $ref: '#/components/schemas/Control'
          - type: 'null'
        title:
          type: string
        gate:
          anyOf:
          - $ref: '#/components/schemas/Gate'
          - type: 'null'
          description: The human gate that the item waits at.
        queuePosition:
          type:
          - integer
          - 'null'
          format: uint
          minimum: 0
          description: Its place in the queue for `routing.maxSessions`, from 1.
        blockedBy:
          type: array
          items:
            type: string
          description: The open tickets that it waits for.
        cycle:
          type: array
          items:
            type: string
          description: The items that block each other, from this one on, if it is one of them.
        undelivered:
          type: integer
          format: uint32
          minimum: 0
          description: How many messages its agents have not been given yet.
        overBudget:
          type:
          - string
          - 'null'
          description: The limit of its budget that holds it, in words.
      required:
      - ref
      - workItem
      - harness
      - harnessSessionId
      - cwd
      - status
      - createdAt
      - lastEventAt
      - tmuxTarget
      - recentDeliveries
      - url
      - agent
      - tokens
      - control
      - title
      - gate
      - queuePosition
      - undelivered
      additionalProperties: true
      description: Empty without a cluster.
    SessionStatus:
      type: string
      enum:
      - active
      - paused
      - closed
    SlackSplit:
      type: object
      properties:
        verdict:
          $ref: '#/components/schemas/Verdict2'
          default: unverifiable
        checkedAt:
          type: string
          default: 1970-01-01T00:00:00Z
        beats:
          type: integer
          format: uint32
          minimum: 0
          default: 0
        echoed:
          type: integer
          format: uint32
          minimum: 0
          default: 0
        windowSeconds:
          type: number
          format: double
          default: 0.0
        channel:
          type: string
          default: ''
        reason:
          type: string
          default: ''
        otherConnections:
          type: integer
          format: uint32
          minimum: 0
          description: Connections other than the listener's that Slack counted when it connected.
          default: 0
        checks:
          type: integer
          format: uint32
          minimum: 0
          default: 0
        short:
          type: integer
          format: uint32
          minimum: 0
          default: 0
        consecutiveShort:
          type: integer
          format: uint32
          minimum: 0
          default: 0
        recent:
          type: array
          items:
            $ref: '#/components/schemas/Verdict2'
          default: []
        intervalSeconds:
          type: integer
          format: uint64
          minimum: 0
          default: 0
        suspected:
          type: boolean
          description: Whether any check in `recent` fell short.
          default: false
        lastShort:
          anyOf:
          - $ref: '#/components/schemas/Check'
          - type: 'null'
          description: The latest check that fell short.
      description: Empty until the first check.
    Stamped:
      type: object
      properties:
        instance:
          description: 'On a manager: who answered.'
          type: string
    Standing:
      type: object
      properties:
        name:
          type: string
        declared:
          type: boolean
        description:
          type: string
        autoStart:
          type: boolean
        harness:
          type: string
        cwd:
          type: string
        tmuxTarget:
          type: string
        ref:
          type: string
        status:
          $ref: '#/components/schemas/Presence'
        running:
          type: boolean
        harnessSessionId:
          type: string
        slackChannel:
          type: string
        slackThread:
          type: string
        startedAt:
          type: string
        lastMessageAt:
          type: string
        agentState:
          $ref: '#/components/schemas/AgentState'
        agentDetail:
          type: string
          description: What blocks its agent, or how that died.
        died:
          type: boolean
          description: Its agent has ended, and nobody stopped it. The next message resumes it.
      required:
      - name
      - declared
      - description
      - autoStart
      - harness
      - cwd
      - tmuxTarget
      - ref
      - status
      - running
      - harnessSessionId
      - slackChannel
      - slackThread
      - startedAt
      - lastMessageAt
      - agentState
      - died
    State:
      oneOf:
      - type: string
        enum:
        - running
        - down
      - type: string
        const: scheduled
        description: Cron runs it, and has done so lately.
      - type: string
        const: listening
        description: Its socket is open, and the next request starts it.
    Status:
      type: object
      properties:
        services:
          type: array
          items:
            $ref: '#/components/schemas/ServiceRow'
        standingSessions:
          type: array
          items:
            $ref: '#/components/schemas/Standing'
        sessionEnvironment:
          anyOf:
          - $ref: '#/components/schemas/SessionEnvironment'
          - type: 'null'
        slackSplit:
          anyOf:
          - $ref: '#/components/schemas/SlackSplit'
          - type: 'null'
        channelDelivery:
          anyOf:
          - $ref: '#/components/schemas/ChannelDelivery'
          - type: 'null'
        instance:
          anyOf:
          - $ref: '#/components/schemas/InstanceReport'
          - type: 'null'
        instances:
          anyOf:
          - $ref: '#/components/schemas/Fleet'
          - type: 'null'
        cluster:
          anyOf:
          - $ref: '#/components/schemas/Cluster'
          - type: 'null'
          description: On a member of a cluster.
        configPath:
          type: string
        stateRoot:
          type: string
        conflictingRoots:
          type: array
          items:
            type: string
        target:
          type: string
          description: The target of the units that run this config; empty without any.
        observations:
          type: array
          items:
            $ref: '#/components/schemas/Observation'
        ok:
          type: boolean
          description: Whether every enabled service and every auto-start standing session runs, and a cluster is reached.
        version:
          type: string
      required:
      - services
      - standingSessions
      - sessionEnvironment
      - slackSplit
      - channelDelivery
      - instance
      - instances
      - configPath
      - stateRoot
      - conflictingRoots
      - target
      - observations
      - ok
      - version
      description: A reading that failed is `null`, and an observation says why.
    Thread:
      type: object
      properties:
        id:
          type: string
        isResolved:
          type: boolean
        isOutdated:
          type: boolean
        path:
          type: string
        startLine:
          type:
          - integer
          - 'null'
          format: uint64
          minimum: 0
          description: The first line, if it is about several; `line` is then the last.
        line:
          type:
          - integer
          - 'null'
          format: uint64
          minimum: 0
        comments:
          type: array
          items:
            $ref: '#/components/schemas/ThreadComment'
      required:
      - id
      - isResolved
      - isOutdated
      - path
      - startLine
      - line
      - comments
      description: A conversation on one place in a diff.
    ThreadComment:
      type: object
      properties:
        id:
          type: string
        author:
          type:
          - string
          - 'null'
        body:
          type: string
        createdAt:
          type: string
        url:
          type: string
      required:
      - id
      - author
      - body
      - createdAt
      - url
    ThreadReplied:
      type: object
      properties:
        pullRequest:
          type: string
        thread:
          type: string
        url:
          type: string
        repeated:
          type: boolean
          description: Whether an earlier call had already done this.
      required:
      - pullRequest
      - thread
      - url
      - repeated
    Ticket:
      type: object
      properties:
        ref:
          type: string
        number:
          type: integer
          format: uint64
          minimum: 0
        title:
          type: string
        body:
          type: string
        state:
          type: string
        isPullRequest:
          type: boolean
        labels:
          type: array
          items:
            type: string
        author:
          type:
          - string
          - 'null'
        untrusted:
          type: boolean
          description: Whether the title and body are an outsider's or a confined agent's.
        editWithheld:
          type: boolean
          description: Whether they were edited after the start, and are shown as they stood then.
        url:
          type: string
        comments:
          type: array
          items:
            $ref: '#/components/schemas/TicketComment'
        attachments:
          type: array
          items:
            type: string
          description: The addresses of uploaded files that trusted text refers to.
      required:
      - ref
      - number
      - title
      - body
      - state
      - isPullRequest
      - labels
      - author
      - untrusted
      - editWithheld
      - url
      - comments
      - attachments
    TicketComment:
      type: object
      properties:
        id:
          type: string
        kind:
          type: string
          description: '`comment`, `review` or `review-comment`.'
        author:
          type:
          - string
          - 'null'
        writtenBy:
          type: string
          description: '`person`, `agent` or `the-loop`. The last two post under the token''s login.'
        untrusted:
          type: boolean
        body:
          type: string
        createdAt:
          type: string
        url:
          type: string
      required:
      - id
      - kind
      - author
      - writtenBy
      - untrusted
      - body
      - createdAt
      - url
    Transcript:
      type: object
      properties:
        workItem:
          type: string
        harness:
          type: string
        harnessSessionId:
          type: string
        path:
          type: string
        totalLines:
          type: integer
          format: uint
          minimum: 0
        truncated:
          type: boolean
        entries:
          type: array
          items: true
          description: The harness's own records, oldest first.
      required:
      - workItem
      - harness
      - harnessSessionId
      - path
      - totalLines
      - truncated
      - entries
    UnitState:
      type: object
      properties:
        name:
          type: string
        activeState:
          type: string
          description: 'As `systemctl` says it: `active`, `activating`, `failed`, `inactive`.'
        subState:
          type: string
        result:
          type: string
          description: '`success`, or how its last run ended.'
      required:
      - name
      - activeState
      - subState
      - result
    Usage:
      type: object
      properties:
        turns:
          type: integer
          format: uint
          minimum: 0
        tokens:
          type: integer
          format: uint64
          minimum: 0
          description: 'What a budget counts: all but `cacheRead`.'
        input:
          type: integer
          format: uint64
          minimum: 0
          description: Input that was neither read from the cache nor written to it.
        output:
          type: integer
          format: uint64
          minimum: 0
          description: With reasoning.
        cacheRead:
          type: integer
          format: uint64
          minimum: 0
        cacheWrite:
          type: integer
          format: uint64
          minimum: 0
        workingSeconds:
          type: integer
          format: uint64
          minimum: 0
        cost:
          type:
          - number
          - 'null'
          format: double
          description: In US dollars. Null unless all of it is known.
        knownCost:
          type: number
          format: double
          description: The part of it that is known.
      required:
      - turns
      - tokens
      - input
      - output
      - cacheRead
      - cacheWrite
      - workingSeconds
      - cost
      - knownCost
      description: No token is in two of the counts.
    UsageRow:
      type: object
      properties:
        key:
          type: string
          description: The work item, repository, harness, model, date or pull request.
        title:
          type: string
          description: Of a work item or a pull request, if it is known.
        turns:
          type: integer
          format: uint
          minimum: 0
        tokens:
          type: integer
          format: uint64
          minimum: 0
          description: 'What a budget counts: all but `cacheRead`.'
        input:
          type: integer
          format: uint64
          minimum: 0
          description: Input that was neither read from the cache nor written to it.
        output:
          type: integer
          format: uint64
          minimum: 0
          description: With reasoning.
        cacheRead:
          type: integer
          format: uint64
          minimum: 0
        cacheWrite:
          type: integer
          format: uint64
          minimum: 0
        workingSeconds:
          type: integer
          format: uint64
          minimum: 0
        cost:
          type:
          - number
          - 'null'
          format: double
          description: In US dollars. Null unless all of it is known.
        knownCost:
          type: number
          format: double
          description: The part of it that is known.
      required:
      - key
      - title
      - turns
      - tokens
      - input
      - output
      - cacheRead
      - cacheWrite
      - workingSeconds
      - cost
      - knownCost
      description: No token is in two of the counts.
    Verdict:
      oneOf:
      - type: string
        enum:
        - fresh
        - stale
        - not-running
      - type: string
        const: unverified
        description: The system won't show its environment.
    Verdict2:
      oneOf:
      - type: string
        enum:
        - ok
        - split-suspected
      - type: string
        const: unverifiable
        description: The heartbeats could not be posted, or the socket changed under them.
    WorkItemDetails:
      type: object
      properties:
        description:
          type:
          - string
          - 'null'
          description: The ticket's description as it was approved, in Markdown.
        kept:
          type: array
          items:
            $ref: '#/components/schemas/Kept'
          description: The checkouts that an ending left in place.
        refusedHosts:
          type: array
          items:
            $ref: '#/components/schemas/RefusedHost'
          description: What its sandbox refused in the last week, and the config still does not allow.
      required:
      - description
      - kept
      - refusedHosts
    WorkItemDiff:
      type: object
      properties:
        diff:
          anyOf:
          - $ref: '#/components/schemas/Diff'
          - type: 'null'
          description: Null while the item has no checkout of its own, or that is unreadable.
        unreadable:
          type:
          - string
          - 'null'
          description: Why git could not read the checkout, which is its agent's to change or break.
      required:
      - diff
      - unreadable
