openapi: 3.0.3
info:
  title: jmsg
  version: "1"
  description: |
    Send messages, follow their deliveries, and configure and watch the gateway.

    Times are RFC 3339 in UTC, and lists are newest first. An unknown field in a request is an error,
    except in a worker's reports. Every GET also answers HEAD.

    x-access is the least role that may call an operation, or else anyone with a token, the public, or whoever
    has the signed URL. An admin acts as every role, an editor also as a reader and a sender, and a reader as a viewer.
    A token with a team reaches only what is its team's. A node without admin-token needs no token.
servers:
  - url: /
security:
  - token: []
  - login: []

paths:
  /v1/send/{name}:
    post:
      operationId: send
      tags: [Sending]
      summary: Send one message
      description: "The body is the message. Consumers get it unchanged, with its Content-Type, Content-Encoding and Jmsg-Meta-* headers. After a 503, send it again with the same key."
      x-access: sender
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/Delay"
        - $ref: "#/components/parameters/DeliverAt"
        - $ref: "#/components/parameters/OrderKey"
        - $ref: "#/components/parameters/TraceParent"
        - $ref: "#/components/parameters/TraceState"
      requestBody:
        content: {"*/*": {schema: {type: string, format: binary}}}
      responses:
        "202":
          description: Accepted.
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/send:
    post:
      operationId: sendBatch
      tags: [Sending]
      summary: Send many messages, with a result for each
      x-access: sender
      parameters:
        - {name: Jmsg-Unused-Keys, in: header, schema: {type: string}, description: "The idempotency keys that start with this text were never sent before. Each gives its message's ID, and is not kept. Leave it out of a repeat."}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Batch"}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/BatchResults"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/events:
    post:
      operationId: sendEvents
      tags: [Sending]
      summary: Send CloudEvents, in binary, structured or batch mode
      description: "type is the name, source with id the idempotency key, and partitionkey the order key. In binary mode the attributes are ce- headers, and the body is the data. A batch fails if any event does, and is safe to send again."
      x-access: sender
      parameters:
        - $ref: "#/components/parameters/Delay"
        - $ref: "#/components/parameters/DeliverAt"
        - {name: ce-specversion, in: header, schema: {type: string, enum: ["1.0"]}, description: Required in binary mode.}
        - {name: ce-id, in: header, schema: {type: string}, description: Required in binary mode.}
        - {name: ce-source, in: header, schema: {type: string}, description: Required in binary mode.}
        - {name: ce-type, in: header, schema: {type: string}, description: Required in binary mode.}
      requestBody:
        content:
          application/cloudevents+json: {schema: {$ref: "#/components/schemas/CloudEvent"}}
          application/cloudevents-batch+json: {schema: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/CloudEvent"}}}
          "*/*": {schema: {type: string, format: binary}}
      responses:
        "202":
          description: Accepted. A batch has a result for each event.
          content: {application/json: {schema: {oneOf: [{$ref: "#/components/schemas/Receipt"}, {$ref: "#/components/schemas/BatchResults"}]}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/messages:
    get:
      operationId: listMessages
      tags: [History]
      summary: List messages
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/ByName"
        - $ref: "#/components/parameters/ByKey"
        - $ref: "#/components/parameters/ByTag"
        - $ref: "#/components/parameters/ByOrderKey"
        - $ref: "#/components/parameters/ByState"
        - {name: has, in: query, schema: {type: string, enum: [waiting, dead, cancelled]}, description: "In place of state: only messages with a delivery in this state, whatever their others are."}
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/MessagePage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/messages/{id}:
    get:
      operationId: getMessage
      tags: [History]
      summary: Show a message and its deliveries
      description: "not_found until a node has read the message from its queue."
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/MessageID"
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: cancelMessage
      tags: [History]
      summary: Cancel a message's waiting deliveries
      x-access: editor
      parameters:
        - $ref: "#/components/parameters/MessageID"
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cancelled"}}}
        "202":
          description: The history does not have the message yet, and its ID is that of one that is scheduled or has a key. It is cancelled when it is read.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cancelled"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/messages/{id}/body:
    get:
      operationId: getBody
      tags: [History]
      summary: Download a message's body
      x-access: reader
      parameters:
        - $ref: "#/components/parameters/MessageID"
      responses:
        "200":
          description: Done.
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/feed:
    get:
      operationId: listFeed
      tags: [History]
      summary: List the IDs of some names' messages, to follow them
      description: "The oldest first, by sending time. A message can be recorded long after it was sent, and its record committed up to a minute after recordedAt. To miss none, read the span again with recordedSince a minute before the last pass's first now, and skip the IDs that you have."
      x-access: reader
      parameters:
        - {name: name, in: query, schema: {type: string, default: "*"}, description: "A name, or a pattern as in a consumer's row."}
        - {name: since, in: query, schema: {type: string, format: date-time}, description: "Only messages sent at this time or later. The default is now."}
        - {name: recordedSince, in: query, schema: {type: string, format: date-time}, description: Only messages recorded at this time or later.}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 1000}}
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/FeedPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/feed/messages:
    get:
      operationId: getFeedMessages
      tags: [History]
      summary: Get messages with their bodies
      description: "In the order asked for, without those that the history lacks. After 4 MiB of bodies it stops, and next is the first ID that it did not get to."
      x-access: reader
      parameters:
        - {name: ids, in: query, explode: false, schema: {type: array, maxItems: 100, items: {type: string, format: uuid}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/FeedMessagePage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/deliveries:
    get:
      operationId: listDeliveries
      tags: [History]
      summary: List deliveries
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/ByName"
        - $ref: "#/components/parameters/ByConsumer"
        - $ref: "#/components/parameters/ByTag"
        - $ref: "#/components/parameters/ByOrderKey"
        - $ref: "#/components/parameters/ByState"
        - $ref: "#/components/parameters/ByReason"
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeliveryPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/dead:
    get:
      operationId: groupDead
      tags: [History]
      summary: Count dead deliveries by consumer and cause
      x-access: viewer
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeadGroups"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/held-keys:
    get:
      operationId: listHeldKeys
      tags: [History]
      summary: List the order keys that wait for a dead delivery
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/ByConsumer"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: The oldest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/HeldKeyPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/replay:
    post:
      operationId: replay
      tags: [History]
      summary: Try deliveries again
      x-access: editor
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Replay"}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Replayed"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/cancel:
    post:
      operationId: cancel
      tags: [History]
      summary: Cancel waiting deliveries, or dismiss dead ones
      description: "A sender may give name and key, for its own names. Any other selection needs the role editor."
      x-access: sender
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Cancel"}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cancelled"}}}
        "202":
          description: The history does not have the message yet, and its ID is that of one that is scheduled or has a key. It is cancelled when it is read.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cancelled"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/erase:
    post:
      operationId: erase
      tags: [History]
      summary: Remove the content of messages for good, and cancel what they wait for
      description: "An editor reaches the names that its team owns."
      x-access: editor
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Erase"}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Erased"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/config:
    get:
      operationId: exportConfig
      tags: [Configuration]
      summary: Read the whole configuration
      x-access: reader
      parameters:
        - {name: team, in: query, schema: {type: string}, description: "Only this team's rows."}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Configuration"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/config/apply:
    post:
      operationId: applyConfig
      tags: [Configuration]
      summary: Change many rows, all or nothing
      x-access: editor
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Apply"}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Applied"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/config/try:
    post:
      operationId: tryConsumer
      tags: [Configuration]
      summary: Show what a message would become for a consumer, saving and sending nothing
      x-access: editor
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TrialRequest"}}}
      responses:
        "200":
          description: Tried.
          content: {application/json: {schema: {$ref: "#/components/schemas/Trial"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/config/messages:
    get:
      operationId: listMessageConfigs
      tags: [Configuration]
      summary: List the message names
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/ByName"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/MessageConfigPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/config/messages/{name}:
    get:
      operationId: getMessageConfig
      tags: [Configuration]
      summary: Show a message name
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/Name"
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/MessageConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: putMessageConfig
      tags: [Configuration]
      summary: Add or replace a message name
      x-access: editor
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/IfMatch"
        - $ref: "#/components/parameters/IfNoneMatch"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/MessageConfig"}}}
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/MessageConfig"}}}
        "201":
          description: Created.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/MessageConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchMessageConfig
      tags: [Configuration]
      summary: Change fields of a message name
      x-access: editor
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/IfMatch"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/MessageConfig"}}}
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/MessageConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteMessageConfig
      tags: [Configuration]
      summary: Delete a message name and its consumers
      x-access: editor
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/IfMatch"
      responses:
        "204":
          description: Done, with no body.
        default: {$ref: "#/components/responses/Problem"}

  /v1/config/consumers:
    get:
      operationId: listConsumerConfigs
      tags: [Configuration]
      summary: List the consumers
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/ByName"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/ConsumerConfigPage"}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createConsumerConfig
      tags: [Configuration]
      summary: Add a consumer
      x-access: editor
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ConsumerConfig"}}}
      responses:
        "201":
          description: Created.
          content: {application/json: {schema: {$ref: "#/components/schemas/ConsumerConfig"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/config/consumers/{id}:
    get:
      operationId: getConsumerConfig
      tags: [Configuration]
      summary: Show a consumer
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/RowID"
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/ConsumerConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchConsumerConfig
      tags: [Configuration]
      summary: Change fields of a consumer
      x-access: editor
      parameters:
        - $ref: "#/components/parameters/RowID"
        - $ref: "#/components/parameters/IfMatch"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ConsumerConfig"}}}
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/ConsumerConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteConsumerConfig
      tags: [Configuration]
      summary: Delete a consumer
      x-access: editor
      parameters:
        - $ref: "#/components/parameters/RowID"
        - $ref: "#/components/parameters/IfMatch"
      responses:
        "204":
          description: Done, with no body.
        default: {$ref: "#/components/responses/Problem"}

  /v1/config/queues:
    get:
      operationId: listQueueConfigs
      tags: [Configuration]
      summary: List the queue settings
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/ByName"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/QueueConfigPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/config/queues/{name}:
    get:
      operationId: getQueueConfig
      tags: [Configuration]
      summary: Show a queue setting
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/Name"
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/QueueConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: putQueueConfig
      tags: [Configuration]
      summary: Add or replace a queue setting
      x-access: admin
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/IfMatch"
        - $ref: "#/components/parameters/IfNoneMatch"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/QueueConfig"}}}
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/QueueConfig"}}}
        "201":
          description: Created.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/QueueConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchQueueConfig
      tags: [Configuration]
      summary: Change fields of a queue setting
      x-access: admin
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/IfMatch"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/QueueConfig"}}}
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/QueueConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteQueueConfig
      tags: [Configuration]
      summary: Delete a queue setting
      x-access: admin
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/IfMatch"
      responses:
        "204":
          description: Done, with no body.
        default: {$ref: "#/components/responses/Problem"}

  /v1/config/rows/messages/{id}:
    get:
      operationId: getMessageRow
      tags: [Configuration]
      summary: Show one row of MessageConfig
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/RowID"
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/MessageConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchMessageRow
      tags: [Configuration]
      summary: "Change one row of MessageConfig, its name too"
      x-access: editor
      parameters:
        - $ref: "#/components/parameters/RowID"
        - $ref: "#/components/parameters/IfMatch"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/MessageConfig"}}}
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/MessageConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteMessageRow
      tags: [Configuration]
      summary: "Delete one row of MessageConfig, and no other"
      x-access: editor
      parameters:
        - $ref: "#/components/parameters/RowID"
        - $ref: "#/components/parameters/IfMatch"
      responses:
        "204":
          description: Done, with no body.
        default: {$ref: "#/components/responses/Problem"}

  /v1/config/rows/queues/{id}:
    get:
      operationId: getQueueRow
      tags: [Configuration]
      summary: Show one row of QueueSetting
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/RowID"
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/QueueConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchQueueRow
      tags: [Configuration]
      summary: "Change one row of QueueSetting, its name too"
      x-access: admin
      parameters:
        - $ref: "#/components/parameters/RowID"
        - $ref: "#/components/parameters/IfMatch"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/QueueConfig"}}}
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/QueueConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteQueueRow
      tags: [Configuration]
      summary: "Delete one row of QueueSetting, and no other"
      x-access: admin
      parameters:
        - $ref: "#/components/parameters/RowID"
        - $ref: "#/components/parameters/IfMatch"
      responses:
        "204":
          description: Done, with no body.
        default: {$ref: "#/components/responses/Problem"}

  /v1/config/schedules:
    get:
      operationId: listScheduleConfigs
      tags: [Configuration]
      summary: List the schedules
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/ByName"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/ScheduleConfigPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/config/schedules/{name}:
    get:
      operationId: getScheduleConfig
      tags: [Configuration]
      summary: Show a schedule
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/Name"
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/ScheduleConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: putScheduleConfig
      tags: [Configuration]
      summary: Add or replace a schedule
      x-access: editor
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/IfMatch"
        - $ref: "#/components/parameters/IfNoneMatch"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ScheduleConfig"}}}
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/ScheduleConfig"}}}
        "201":
          description: Created.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/ScheduleConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchScheduleConfig
      tags: [Configuration]
      summary: Change fields of a schedule
      x-access: editor
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/IfMatch"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ScheduleConfig"}}}
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/ScheduleConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteScheduleConfig
      tags: [Configuration]
      summary: Delete a schedule
      x-access: editor
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/IfMatch"
      responses:
        "204":
          description: Done, with no body.
        default: {$ref: "#/components/responses/Problem"}

  /v1/config/rows/schedules/{id}:
    get:
      operationId: getScheduleRow
      tags: [Configuration]
      summary: Show one row of MessageSchedule
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/RowID"
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/ScheduleConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchScheduleRow
      tags: [Configuration]
      summary: "Change one row of MessageSchedule, its name too"
      x-access: editor
      parameters:
        - $ref: "#/components/parameters/RowID"
        - $ref: "#/components/parameters/IfMatch"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ScheduleConfig"}}}
      responses:
        "200":
          description: Done.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/ScheduleConfig"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteScheduleRow
      tags: [Configuration]
      summary: "Delete one row of MessageSchedule, and no other"
      x-access: editor
      parameters:
        - $ref: "#/components/parameters/RowID"
        - $ref: "#/components/parameters/IfMatch"
      responses:
        "204":
          description: Done, with no body.
        default: {$ref: "#/components/responses/Problem"}

  /v1/config/schedules/{name}/run:
    post:
      operationId: runSchedule
      tags: [Configuration]
      summary: "Send a schedule's message now, beside its ticks"
      x-access: editor
      parameters:
        - $ref: "#/components/parameters/Name"
      responses:
        "202":
          description: Accepted.
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/schedules:
    get:
      operationId: listSchedules
      tags: [Configuration]
      summary: List the schedules with their last and next ticks
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/SchedulePage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/tasks:
    post:
      operationId: submitTask
      tags: [Tasks]
      summary: Submit a task
      x-access: sender
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TaskSubmission"}}}
      responses:
        "202":
          description: Accepted.
          content: {application/json: {schema: {$ref: "#/components/schemas/TaskReceipt"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listTasks
      tags: [Tasks]
      summary: List tasks
      x-access: viewer or sender
      parameters:
        - $ref: "#/components/parameters/ByMission"
        - $ref: "#/components/parameters/ByTaskState"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/TaskPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/tasks/{missionID}:
    get:
      operationId: getTask
      tags: [Tasks]
      summary: Show a task
      x-access: viewer or sender
      parameters:
        - $ref: "#/components/parameters/MissionID"
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Task"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/tasks/{missionID}/instructions:
    post:
      operationId: instructTask
      tags: [Tasks]
      summary: Instruct a task
      x-access: sender
      parameters:
        - $ref: "#/components/parameters/MissionID"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Instruction"}}}
      responses:
        "202":
          description: Accepted.
          content: {application/json: {schema: {$ref: "#/components/schemas/InstructionReceipt"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/tasks/{missionID}/retry:
    post:
      operationId: retryTask
      tags: [Tasks]
      summary: Queue a failed or cancelled task again
      description: It also ends the delay of a task that waits for its retry. Any other task gets 409.
      x-access: sender
      parameters:
        - $ref: "#/components/parameters/MissionID"
      responses:
        "202":
          description: Accepted.
          content: {application/json: {schema: {$ref: "#/components/schemas/TaskReceipt"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/instructions:
    post:
      operationId: broadcast
      tags: [Tasks]
      summary: Instruct all workers
      x-access: sender
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Instruction"}}}
      responses:
        "202":
          description: Accepted.
          content: {application/json: {schema: {$ref: "#/components/schemas/InstructionReceipt"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/tasks/claim:
    post:
      operationId: claimTask
      tags: [Workers]
      summary: Wait for a task, and start it
      x-access: worker
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Claim"}}}
      responses:
        "200":
          description: The task has started. Report its progress within each hold, or lose it.
          content: {application/json: {schema: {$ref: "#/components/schemas/ClaimedTask"}}}
        "204": {description: No task came within the wait.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/worker/{ticket}/start:
    post:
      operationId: reportStart
      tags: [Workers]
      summary: Ask whether to run a task
      x-access: signed
      security: []
      parameters:
        - $ref: "#/components/parameters/Ticket"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/StartReport"}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/StartAnswer"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/worker/{ticket}/progress:
    post:
      operationId: reportProgress
      tags: [Workers]
      summary: Report a task's progress
      x-access: signed
      security: []
      parameters:
        - $ref: "#/components/parameters/Ticket"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ProgressReport"}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/ProgressAnswer"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/worker/{ticket}/end:
    post:
      operationId: reportEnd
      tags: [Workers]
      summary: Report a task's end
      x-access: signed
      security: []
      parameters:
        - $ref: "#/components/parameters/Ticket"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/EndReport"}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/TaskReceipt"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/worker/{ticket}/answer:
    post:
      operationId: answerInstruction
      tags: [Workers]
      summary: Answer an instruction
      x-access: signed
      security: []
      parameters:
        - $ref: "#/components/parameters/Ticket"
      requestBody:
        required: true
        content: {application/json: {schema: {description: Any JSON., nullable: true}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/status:
    get:
      operationId: getStatus
      tags: [Monitoring]
      summary: Show nodes, queues, consumers and problems
      x-access: viewer
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/lost-nodes/{id}:
    delete:
      operationId: dismissNode
      tags: [Monitoring]
      summary: Dismiss a lost node
      x-access: admin
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, description: "From lostNodes in the status."}
      responses:
        "204":
          description: Done, with no body.
        default: {$ref: "#/components/responses/Problem"}

  /v1/rates:
    get:
      operationId: getRates
      tags: [Monitoring]
      summary: Count the last hour, for all nodes together
      x-access: viewer
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Rates"}}}
        default: {$ref: "#/components/responses/Problem"}

  /metrics:
    get:
      operationId: getMetrics
      tags: [Monitoring]
      summary: Scrape the Prometheus metrics
      x-access: viewer
      responses:
        "200":
          description: Done.
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Problem"}

  /healthz:
    get:
      operationId: getHealth
      tags: [Monitoring]
      summary: See that the process lives
      x-access: public
      security: []
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        default: {$ref: "#/components/responses/Problem"}

  /readyz:
    get:
      operationId: getReadiness
      tags: [Monitoring]
      summary: See that a send would be accepted
      x-access: public
      security: []
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        default: {$ref: "#/components/responses/Problem"}

  /debug/pprof/{profile}:
    get:
      operationId: getProfile
      tags: [Monitoring]
      summary: Take a Go profile
      x-access: admin
      parameters:
        - $ref: "#/components/parameters/Profile"
      responses:
        "200":
          description: Done.
          content: {"*/*": {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Problem"}

  /openapi.yaml:
    get:
      operationId: getDescription
      tags: [Monitoring]
      summary: Read this description
      x-access: anyone
      responses:
        "200":
          description: Done.
          content: {application/yaml: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/whoami:
    get:
      operationId: whoAmI
      tags: [Access]
      summary: Show the caller's role
      x-access: anyone
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Identity"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/login:
    post:
      operationId: logIn
      tags: [Access]
      summary: Trade a token for the console's cookie
      x-access: public
      security: []
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Login"}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Identity"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sso:
    get:
      operationId: offerSignOn
      tags: [Access]
      summary: Ask whether the node has single sign-on
      x-access: public
      security: []
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/SignOnOffer"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sso/start:
    post:
      operationId: startSignOn
      tags: [Access]
      summary: Begin a single sign-on, and set the cookie that its callback needs
      x-access: public
      security: []
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SignOnStart"}}}
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/SignOnTarget"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sso/callback:
    get:
      operationId: finishSignOn
      tags: [Access]
      summary: Take the provider's answer, and set the console's cookie
      x-access: public
      security: []
      parameters:
        - {name: state, in: query, schema: {type: string}}
        - {name: code, in: query, schema: {type: string}}
        - {name: error, in: query, schema: {type: string}}
        - {name: error_description, in: query, schema: {type: string}}
      responses:
        "303":
          description: Back to the console. After a failure its query has sso, which is stale, denied, no_role or failed.
          headers: {Location: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/logout:
    post:
      operationId: logOut
      tags: [Access]
      summary: End a login
      x-access: anyone
      responses:
        "204":
          description: Done, with no body.
        default: {$ref: "#/components/responses/Problem"}

  /v1/tokens:
    get:
      operationId: listTokens
      tags: [Access]
      summary: List tokens
      x-access: admin
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/TokenPage"}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createToken
      tags: [Access]
      summary: Create a token
      x-access: admin
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TokenRequest"}}}
      responses:
        "201":
          description: Created.
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/tokens/{id}:
    delete:
      operationId: revokeToken
      tags: [Access]
      summary: Revoke a token
      x-access: admin
      parameters:
        - $ref: "#/components/parameters/RowID"
      responses:
        "204":
          description: Done, with no body.
        default: {$ref: "#/components/responses/Problem"}

  /v1/audit:
    get:
      operationId: listAudit
      tags: [Access]
      summary: List who changed what
      x-access: viewer
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/AuditEntryPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /:
    get:
      operationId: getConsole
      tags: [Console]
      summary: Open the console
      x-access: public
      security: []
      responses:
        "200":
          description: Done.
          content: {text/html: {schema: {type: string}}}
        "304":
          description: Not changed.
        default: {$ref: "#/components/responses/Problem"}

  /assets/{file}:
    get:
      operationId: getAsset
      tags: [Console]
      summary: Load a file of the console
      x-access: public
      security: []
      parameters:
        - $ref: "#/components/parameters/File"
      responses:
        "200":
          description: Done.
          content: {"*/*": {schema: {type: string, format: binary}}}
        "304":
          description: Not changed.
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    login: {type: apiKey, in: cookie, name: jmsg_login}

  responses:
    Problem:
      description: An error. Its code is stable, and a 429 or a 503 has Retry-After.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  headers:
    ETag: {schema: {type: string}, description: "Changes with every cell of the row. A write takes it as If-Match."}
  parameters:
    Name: {name: name, in: path, required: true, schema: {type: string}, description: "Percent-encoded. Letter case does not count."}
    MessageID: {name: id, in: path, required: true, schema: {type: string, format: uuid}, description: "A message's ID."}
    RowID: {name: id, in: path, required: true, schema: {type: integer, format: int64}, description: "A row's ID."}
    IfMatch: {name: If-Match, in: header, schema: {type: string}, description: "The row's ETag. If the row has changed since, the answer is 412."}
    IfNoneMatch: {name: If-None-Match, in: header, schema: {type: string}, description: "With *, the answer is 412 if the row exists."}
    MissionID: {name: missionID, in: path, required: true, schema: {type: string}, description: "Percent-encoded."}
    Ticket: {name: ticket, in: path, required: true, schema: {type: string}, description: "Part of the signed URL that the worker was given."}
    File: {name: file, in: path, required: true, schema: {type: string}, description: "A file of the console."}
    Profile: {name: profile, in: path, required: true, schema: {type: string}, description: "Such as heap, goroutine or profile."}
    Limit: {name: limit, in: query, schema: {type: integer, format: int64}, description: "From 1 to 1,000."}
    Cursor: {name: cursor, in: query, schema: {type: string}, description: "The next of the page before."}
    ByName: {name: name, in: query, schema: {type: string}, description: "Only this name."}
    ByKey: {name: key, in: query, schema: {type: string}, description: "An idempotency key."}
    ByTag: {name: tag, in: query, schema: {type: string}, description: "Only with this tag, such as customer:4711. It needs the role reader."}
    ByOrderKey: {name: orderKey, in: query, schema: {type: string}, description: "Only with this order key."}
    ByState: {name: state, in: query, schema: {type: string, enum: [waiting, running, delivered, dead, cancelled, any]}, description: "Only this state."}
    ByReason: {name: reason, in: query, schema: {$ref: "#/components/schemas/Reason"}, description: "Only this reason."}
    ByConsumer: {name: consumer, in: query, schema: {type: string}, description: "A row's ID, or a URL."}
    Since: {name: since, in: query, schema: {type: string, format: date-time}, description: "Sent at this time or later."}
    Until: {name: until, in: query, schema: {type: string, format: date-time}, description: "Sent before this time."}
    ByMission: {name: mission, in: query, schema: {type: string}, description: "Only this mission."}
    ByTaskState: {name: state, in: query, schema: {$ref: "#/components/schemas/TaskState"}, description: "Only this state."}
    IdempotencyKey: {name: Idempotency-Key, in: header, schema: {type: string}, description: "The same name and key give the same ID, and are delivered once."}
    Delay: {name: Jmsg-Delay, in: header, schema: {type: number}, description: "Seconds from now, up to a year."}
    DeliverAt: {name: Jmsg-Deliver-At, in: header, schema: {type: string, format: date-time}, description: "In place of Jmsg-Delay."}
    OrderKey: {name: Jmsg-Order-Key, in: header, schema: {type: string}, description: "For a name that is Ordered."}
    TraceParent: {name: traceparent, in: header, schema: {type: string}, description: "W3C trace context."}
    TraceState: {name: tracestate, in: header, schema: {type: string}, description: "W3C trace context."}

  schemas:
    Code:
      type: string
      enum: [invalid, unknown_message, too_large, unavailable, not_found, conflict, unauthorized, forbidden, rate_limited, needs_rabbitmq, internal]
    Problem:
      type: object
      description: "An error, as RFC 9457 has it."
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer, format: int64}
        code: {$ref: "#/components/schemas/Code"}
        detail: {type: string, description: "What to change."}
        field: {type: string, description: "The field, parameter or header at fault."}
    State:
      type: string
      description: "A message is never running."
      enum: [waiting, running, delivered, dead, cancelled]
    Reason:
      type: string
      description: "Why a delivery waits, or ended without success."
      enum: ["", retry, scheduled, replay, order, busy, paused, rate_limit, breaker_open, retry_after, queue_held, bad_config, no_connection, timeout, bad_status, rejected, denied, no_retry_status, filter_error, transform_error, invalid_body, expired, filtered, consumer_removed, no_consumers, unknown_message, unreadable, cancelled]
    Receipt:
      type: object
      required: [id, status]
      properties:
        id: {type: string, format: uuid}
        status: {type: string, enum: [queued, spooled]}
    Batch:
      type: object
      description: "Up to 1,000 messages and 8 MiB."
      required: [messages]
      properties:
        messages: {type: array, items: {$ref: "#/components/schemas/BatchMessage"}}
    BatchMessage:
      type: object
      description: "Give body or bodyBase64, not both."
      required: [name]
      properties:
        name: {type: string}
        body: {description: Any JSON., nullable: true}
        bodyBase64: {type: string}
        contentType: {type: string}
        contentEncoding: {type: string}
        idempotencyKey: {type: string}
        orderKey: {type: string}
        deliverAt: {type: string, format: date-time}
        meta: {type: object, additionalProperties: {type: string}}
        traceparent: {type: string}
        tracestate: {type: string}
    CloudEvent:
      type: object
      description: Any other member is an extension, and is a string, a number or a boolean.
      required: [specversion, id, source, type]
      properties:
        specversion: {type: string, enum: ["1.0"]}
        id: {type: string}
        source: {type: string}
        type: {type: string}
        subject: {type: string}
        time: {type: string, format: date-time}
        dataschema: {type: string}
        datacontenttype: {type: string}
        partitionkey: {type: string}
        data: {nullable: true}
        data_base64: {type: string, format: byte}
    FeedPage:
      type: object
      required: [items, next, now, names, onlyFailures]
      properties:
        items:
          type: array
          items:
            type: object
            required: [id, recordedAt]
            properties:
              id: {type: string, format: uuid}
              recordedAt: {type: string, format: date-time}
        next: {type: string, description: "The list goes on while this is set, even after an empty page."}
        now: {type: string, format: date-time, description: "The database's time, from before the page was read."}
        names: {type: array, items: {type: string}, description: The names that match and that the caller may read.}
        onlyFailures: {type: array, items: {type: string}, description: Those among them with History = failures.}
    FeedMessagePage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/FeedMessage"}}
        next: {type: string}
    FeedMessage:
      type: object
      required: [id, name, sentAt, bodyBase64]
      properties:
        id: {type: string, format: uuid}
        name: {type: string}
        sentAt: {type: string, format: date-time}
        deliverAt: {type: string, format: date-time}
        contentType: {type: string}
        contentEncoding: {type: string}
        orderKey: {type: string}
        meta: {type: object, additionalProperties: {type: string}}
        traceparent: {type: string}
        tracestate: {type: string}
        bodyBase64: {type: string}
        cut: {type: boolean, description: "The history lacks the body, or some of it."}
    BatchResults:
      type: object
      required: [results]
      properties:
        results: {type: array, items: {$ref: "#/components/schemas/BatchResult"}}
    BatchResult:
      type: object
      description: "id and status if the message was accepted, else code and detail."
      properties:
        id: {type: string, format: uuid}
        status: {type: string, enum: [queued, spooled]}
        code: {$ref: "#/components/schemas/Code"}
        detail: {type: string}
    Message:
      type: object
      required: [id, name, idempotencyKey, sentAt, size, state, reason, deliveries]
      properties:
        id: {type: string, format: uuid}
        name: {type: string}
        idempotencyKey: {type: string}
        sentAt: {type: string, format: date-time}
        size: {type: integer, format: int64}
        state: {$ref: "#/components/schemas/State"}
        reason: {$ref: "#/components/schemas/Reason"}
        deliveries: {type: array, items: {$ref: "#/components/schemas/Delivery"}}
        contentType: {type: string}
        contentEncoding: {type: string}
        orderKey: {type: string}
        deliverAt: {type: string, format: date-time}
        meta: {type: object, additionalProperties: {type: string}}
        tags: {type: array, items: {type: string}, description: "Each is a name, a colon and a value."}
        erasedAt: {type: string, format: date-time, description: "Set if it was erased. size is then that of the body that it had."}
        error: {type: string}
        notFor: {type: array, items: {$ref: "#/components/schemas/Omission"}, description: "Today's consumers that it has no delivery to. Absent in a list."}
    Omission:
      type: object
      required: [consumerId, url, filtered]
      properties:
        consumerId: {type: integer, format: int64}
        url: {type: string}
        filtered: {type: boolean, description: "Its filter of today leaves the message out."}
    MessagePage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Message"}}
        next: {type: string, description: "The cursor of the next page, or empty at the end."}
    Delivery:
      type: object
      required: [messageId, name, sentAt, consumerId, url, state, reason, nextAt, replays, attempts]
      properties:
        messageId: {type: string, format: uuid}
        name: {type: string}
        sentAt: {type: string, format: date-time}
        consumerId: {type: integer, format: int64, description: "0 for a task's callback, and where there was no consumer."}
        url: {type: string}
        state: {$ref: "#/components/schemas/State"}
        reason: {$ref: "#/components/schemas/Reason"}
        nextAt: {type: string, format: date-time, nullable: true}
        replays: {type: integer, format: int64}
        attempts: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
        withheld: {type: boolean, description: "It is another team's, of which only the state is told."}
    DeliveryPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Delivery"}}
        next: {type: string, description: "The cursor of the next page, or empty at the end."}
    Attempt:
      type: object
      required: [at, status, error, response, durationMs, node]
      properties:
        at: {type: string, format: date-time}
        status: {type: integer, format: int64, description: "0 if there was no answer."}
        error: {type: string}
        response: {type: string, description: "The first 1 KiB of a failed answer."}
        durationMs: {type: integer, format: int64}
        node: {type: string}
    HeldKeyPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/HeldKey"}}
        next: {type: string, description: "The cursor of the next page, or empty at the end."}
    HeldKey:
      type: object
      description: "An order key, and the first of its deliveries that is dead for a consumer with holdOnDead."
      required: [orderKey, messageId, name, consumerId, url, reason, diedAt, dead, waiting]
      properties:
        orderKey: {type: string}
        messageId: {type: string}
        name: {type: string}
        consumerId: {type: integer, format: int64}
        url: {type: string}
        reason: {$ref: "#/components/schemas/Reason"}
        diedAt: {type: string, format: date-time}
        dead: {type: integer, format: int64, description: "The key's deliveries that hold it, this one included."}
        waiting: {type: integer, format: int64}
    DeadGroups:
      type: object
      required: [items]
      properties:
        at: {type: string, format: date-time, description: "When they were counted; absent until the first count is done."}
        items: {type: array, items: {$ref: "#/components/schemas/DeadGroup"}}
    DeadGroup:
      type: object
      required: [name, consumerId, url, reason, count, firstAt, lastAt]
      properties:
        name: {type: string}
        consumerId: {type: integer, format: int64}
        url: {type: string}
        reason: {$ref: "#/components/schemas/Reason"}
        count: {type: integer, format: int64}
        firstAt: {type: string, format: date-time}
        lastAt: {type: string, format: date-time}
        example: {$ref: "#/components/schemas/Attempt"}
    Replay:
      type: object
      description: "At least one of id, name, consumer, tag and orderKey is needed."
      properties:
        id: {type: string, format: uuid}
        name: {type: string}
        consumer: {description: "A consumer's ID or URL.", oneOf: [{type: integer}, {type: string}]}
        reason: {$ref: "#/components/schemas/Reason"}
        since: {type: string, format: date-time}
        until: {type: string, format: date-time}
        tag: {type: string, description: "Such as customer:4711."}
        orderKey: {type: string}
        dryRun: {type: boolean}
        state: {type: string, enum: [dead, waiting, delivered, cancelled, any], description: "dead unless given."}
        toConsumer: {description: "A consumer's ID or URL.", oneOf: [{type: integer}, {type: string}]}
        copy: {type: boolean, description: "With toConsumer: the selected deliveries stay, where they would move."}
        skipDelivered: {type: boolean, description: "With toConsumer: leaves out the messages that it has taken."}
    Cancel:
      type: object
      description: "At least one of id, name, consumer, tag and orderKey is needed."
      properties:
        id: {type: string, format: uuid}
        name: {type: string}
        consumer: {description: "A consumer's ID or URL.", oneOf: [{type: integer}, {type: string}]}
        reason: {$ref: "#/components/schemas/Reason"}
        since: {type: string, format: date-time}
        until: {type: string, format: date-time}
        tag: {type: string, description: "Such as customer:4711."}
        orderKey: {type: string}
        dryRun: {type: boolean}
        state: {type: string, enum: [waiting, dead], description: "waiting unless given; dead dismisses those."}
        key: {type: string, description: "An idempotency key. With name, it takes the place of id."}
        alsoRunning: {type: boolean, description: "Also cancels those that are being sent, which may still arrive."}
    Replayed:
      type: object
      required: [replayed]
      properties:
        replayed: {type: integer, format: int64}
        moved: {type: integer, format: int64, description: "Of those, taken from another consumer."}
        repeated: {type: integer, format: int64, description: "Of those, to a consumer that has taken the message already."}
        scheduled: {type: integer, format: int64, description: "Of those, waiting for the time that the sender gave."}
        leftScheduled: {type: integer, format: int64, description: "Selected, and left waiting for that time."}
        erased: {type: integer, format: int64, description: "Selected, and left because their message was erased."}
    Cancelled:
      type: object
      required: [cancelled]
      properties:
        cancelled: {type: integer, format: int64}
        running: {type: integer, format: int64, description: "Selected and being sent. They are among the cancelled only with alsoRunning."}
        holdsUntil: {type: string, format: date-time, description: "Set if the history does not have the message yet. One that is read by then is cancelled."}
        maybeSent: {type: boolean, description: "A node has read that message already, so that its first attempts may go out."}
    Erase:
      type: object
      description: "Give id, tag, or name with since or until. The others narrow it."
      properties:
        id: {type: string, format: uuid}
        tag: {type: string, description: "Such as customer:4711."}
        name: {type: string}
        since: {type: string, format: date-time}
        until: {type: string, format: date-time}
        dryRun: {type: boolean}
    Erased:
      type: object
      required: [erased, cancelled]
      properties:
        erased: {type: integer, format: int64, description: "Messages, without those that were erased before."}
        cancelled: {type: integer, format: int64, description: "Their deliveries that were unfinished."}
        running: {type: integer, format: int64, description: "Of those, being sent. They may still arrive."}
    MessageConfig:
      type: object
      description: "A null field has its default. Times are in seconds."
      properties:
        id: {type: integer, format: int64}
        messageName: {type: string}
        team: {type: string, nullable: true, description: "Its owner. Null is the admins, or in an editor's request that editor's team."}
        subscribers: {type: string, nullable: true, description: "The other teams that may subscribe, separated by commas. Null is all, and an empty list is refused."}
        bodySchema: {nullable: true, description: "A JSON Schema that bodies must meet, as text. A request may give it as an object."}
        exchangeName: {type: string, nullable: true}
        priority: {type: string, nullable: true}
        useDelayRetry: {type: boolean, nullable: true}
        delayTime: {type: integer, format: int64, nullable: true}
        maxRetryCount: {type: integer, format: int64, nullable: true}
        backoff: {type: number, nullable: true}
        maxDelayTime: {type: integer, format: int64, nullable: true}
        queueName: {type: string, nullable: true}
        history: {type: string, nullable: true, description: "all or failures."}
        ordered: {type: boolean, nullable: true}
        expireAfter: {type: integer, format: int64, nullable: true, description: "From when a message was first due. 0 is never."}
        tags:
          description: "Up to 5 names, each with an expression. A cell that holds no such object is shown as its text."
          nullable: true
          oneOf: [{type: object, additionalProperties: {type: string}}, {type: string}]
        retention: {type: integer, format: int64, nullable: true, description: "In place of the node's retention."}
    MessageConfigPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/MessageConfig"}}
        next: {type: string, description: "The cursor of the next page, or empty at the end."}
    ConsumerConfig:
      type: object
      description: "A null field has its default. Times are in seconds."
      properties:
        id: {type: integer, format: int64}
        messageName: {type: string, description: "A name, or a pattern in which * matches anything."}
        url: {type: string, description: "A password is read back as xxxxx."}
        team: {type: string, nullable: true, description: "Its owner. Null is the admins, or in an editor's request that editor's team."}
        label: {type: string, nullable: true, description: "Unique for the team and the name. An apply finds the row by it."}
        timeOut: {type: integer, format: int64, nullable: true}
        paused: {type: boolean, nullable: true}
        maxParallel: {type: integer, format: int64, nullable: true}
        rateLimit: {type: number, nullable: true}
        breakAfter: {type: integer, format: int64, nullable: true}
        noRetryStatus: {type: string, nullable: true}
        filter: {type: string, nullable: true}
        successWhen: {type: string, nullable: true}
        format: {type: string, nullable: true, description: "raw or cloudevents."}
        transform: {type: string, nullable: true, description: "An expression whose value is sent as the JSON body."}
        delayTime: {type: integer, format: int64, nullable: true, description: "Null is the name's."}
        maxRetryCount: {type: integer, format: int64, nullable: true, description: "Null is the name's."}
        backoff: {type: number, nullable: true, description: "Null is the name's."}
        maxDelayTime: {type: integer, format: int64, nullable: true, description: "Null is the name's."}
        expireAfter: {type: integer, format: int64, nullable: true, description: "Null is the name's, and 0 is never."}
        batchSize: {type: integer, format: int64, nullable: true, description: "The most messages in a request. Null sends each by itself."}
        batchWait: {type: number, nullable: true, description: "The longest wait to fill a batch."}
        holdOnDead: {type: boolean, nullable: true, description: "A dead delivery holds its order key."}
        adaptive: {type: boolean, nullable: true, description: "Requests at once follow what the consumer can take."}
        oauth:
          type: object
          nullable: true
          description: "Client credentials, whose token each request carries. Left out it stays, and null clears it."
          properties:
            tokenUrl: {type: string}
            clientId: {type: string}
            clientSecret: {type: string, description: "Read back as xxxxx, which keeps it while clientId and the host of tokenUrl stay. A ${secret:NAME} is read back as it is."}
            scopes: {type: string, description: "Separated by spaces. A request may give a list."}
            audience: {type: string}
        headers: {type: object, additionalProperties: {type: string}, nullable: true, description: "Values are read back as xxxxx, but for those with a ${secret:NAME}, which stands for a file in secrets-dir. Left out they stay, and null clears them."}
        secret: {type: string, nullable: true, description: "Read back only if it has a ${secret:NAME}, with xxxxx for any other secret. Left out it stays, and null clears it."}
        hasSecret: {type: boolean}
    TrialRequest:
      type: object
      description: "A consumer with an id is that row with the given fields changed. A new one needs no url. With neither message nor messageId, its latest message is tried."
      required: [consumer]
      properties:
        consumer: {$ref: "#/components/schemas/ConsumerConfig"}
        message: {type: object, description: "As one of POST /v1/send. Without a name, it has the consumer's first."}
        messageId: {type: string, format: uuid}
    Trial:
      type: object
      required: [name, reason]
      properties:
        messageId: {type: string, format: uuid, description: "For a message from the history."}
        name: {type: string}
        reason: {type: string, enum: ["", filtered, filter_error, transform_error], description: "Empty if a request would be made."}
        error: {type: string}
        contentType: {type: string}
        body: {type: string, description: "The request's, if it is UTF-8. A batch has only this message."}
        bodyBase64: {type: string, description: "The request's otherwise."}
    ConsumerConfigPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/ConsumerConfig"}}
        next: {type: string, description: "The cursor of the next page, or empty at the end."}
    QueueConfig:
      type: object
      description: "A null field has its default."
      properties:
        id: {type: integer, format: int64}
        queueName: {type: string}
        qos: {type: integer, format: int64, nullable: true}
        parallelCount: {type: integer, format: int64, nullable: true}
        nodes: {type: string, nullable: true}
        lastUpdateTime: {type: string, format: date-time}
        lastUpdateUserName: {type: string}
    QueueConfigPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/QueueConfig"}}
        next: {type: string, description: "The cursor of the next page, or empty at the end."}
    ScheduleConfig:
      type: object
      description: "A recurring message. A null field has its default."
      properties:
        id: {type: integer, format: int64}
        scheduleName: {type: string}
        messageName: {type: string}
        cron: {type: string, description: "Five fields, a descriptor such as @daily, or @every 10s."}
        timeZone: {type: string, nullable: true, description: "Such as Europe/Berlin. Null is UTC."}
        body: {nullable: true, description: "Text. A request may give any other JSON, which is read back as its text."}
        contentType: {type: string, nullable: true}
        paused: {type: boolean, nullable: true}
        team: {type: string, nullable: true, description: "Its owner, which must own the message name too. Null is the admins."}
    ScheduleConfigPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/ScheduleConfig"}}
        next: {type: string, description: "The cursor of the next page, or empty at the end."}
    Schedule:
      type: object
      required: [id, scheduleName, messageName, cron, timeZone, paused, next]
      properties:
        id: {type: integer, format: int64}
        scheduleName: {type: string}
        messageName: {type: string}
        cron: {type: string}
        timeZone: {type: string}
        team: {type: string}
        paused: {type: boolean}
        problem: {type: string, description: "Why the row is invalid, and sends nothing."}
        next: {type: array, items: {type: string, format: date-time}, description: "The next three ticks. Empty if it is paused or invalid."}
        lastAt: {type: string, format: date-time, description: "The latest tick that was sent."}
        lastId: {type: string, format: uuid, description: "That tick's message."}
    SchedulePage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Schedule"}}
        next: {type: string, description: "The cursor of the next page, or empty at the end."}
    Configuration:
      type: object
      required: [messages, consumers, queues]
      properties:
        messages: {type: array, items: {$ref: "#/components/schemas/MessageConfig"}}
        consumers: {type: array, items: {$ref: "#/components/schemas/ConsumerConfig"}}
        queues: {type: array, items: {$ref: "#/components/schemas/QueueConfig"}}
        schedules: {type: array, items: {$ref: "#/components/schemas/ScheduleConfig"}}
    Apply:
      type: object
      properties:
        messages: {type: array, items: {$ref: "#/components/schemas/MessageConfig"}, nullable: true}
        consumers: {type: array, items: {$ref: "#/components/schemas/ConsumerConfig"}, nullable: true}
        queues: {type: array, items: {$ref: "#/components/schemas/QueueConfig"}, nullable: true}
        schedules: {type: array, items: {$ref: "#/components/schemas/ScheduleConfig"}, nullable: true, description: "Without this list, prune deletes no schedule."}
        dryRun: {type: boolean}
        prune: {type: boolean, description: "Also delete the rows that are not given."}
        team: {type: string, description: "Touch only this team's rows, and give it to each entry without one. An editor's token implies it."}
        keepPauses: {type: boolean, description: "Leave a consumer or a schedule paused, whatever its entry says."}
    Applied:
      type: object
      required: [dryRun, changes]
      properties:
        dryRun: {type: boolean}
        changes: {type: array, items: {$ref: "#/components/schemas/RowChange"}}
        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}}
    Warning:
      type: object
      description: "Something that was applied, but may not be meant."
      required: [detail]
      properties:
        field: {type: string}
        detail: {type: string}
    RowChange:
      type: object
      required: [action, kind, name, fields]
      properties:
        action: {type: string, enum: [create, update, delete]}
        kind: {type: string, enum: [message, consumer, queue, schedule]}
        name: {type: string}
        url: {type: string}
        label: {type: string}
        fields: {type: array, items: {$ref: "#/components/schemas/FieldChange"}}
    FieldChange:
      type: object
      required: [field, from, to]
      properties:
        field: {type: string}
        from: {description: Any JSON., nullable: true}
        to: {description: Any JSON., nullable: true}
    Status:
      type: object
      required: [node, at, broker, database, nodes, queues, consumers, problems]
      properties:
        node: {type: string}
        at: {type: string, format: date-time}
        broker: {$ref: "#/components/schemas/BackEnd"}
        database: {$ref: "#/components/schemas/BackEnd"}
        journal: {$ref: "#/components/schemas/Journal"}
        nodes: {type: array, items: {$ref: "#/components/schemas/NodeStatus"}}
        queues: {type: array, items: {$ref: "#/components/schemas/QueueStatus"}}
        consumers: {type: array, items: {$ref: "#/components/schemas/ConsumerStatus"}}
        problems: {type: array, items: {$ref: "#/components/schemas/RowProblem"}}
        heldKeys: {type: array, items: {$ref: "#/components/schemas/HeldKey"}, description: "The oldest 20. Left out if none is held or counted."}
        lostNodes:
          type: array
          items: {$ref: "#/components/schemas/LostNode"}
          description: "The latest first, and at most 100. Left out while the node cannot tell which others live; nodes may then lack some."
    Journal:
      type: object
      description: "The queue in which outcomes wait while the database takes no writes. The embedded back ends have none."
      required: [depth, behind, ready]
      properties:
        depth: {type: integer, nullable: true, description: "Its entries, each a batch of messages or outcomes. Null while the broker does not say."}
        behind: {type: boolean, description: "The history and the counts lack what is in the journal."}
        ready: {type: boolean, description: "This node can deliver new messages without the database."}
    LostNode:
      type: object
      description: "A process that died, or stopped with messages in its spool, as it last described itself."
      required: [id, stopped, name, version, url, startedAt, seenAt, broker, sender]
      properties:
        id: {type: string}
        stopped: {type: boolean, description: "It was shut down, where otherwise its heartbeats just ended."}
        name: {type: string}
        version: {type: string}
        url: {type: string}
        startedAt: {type: string, format: date-time}
        seenAt: {type: string, format: date-time}
        broker: {$ref: "#/components/schemas/BackEnd"}
        sender: {$ref: "#/components/schemas/SenderStatus"}
    BackEnd:
      type: object
      required: [kind, up, since]
      properties:
        kind: {type: string, enum: [rabbitmq, embedded, mysql, sqlite]}
        up: {type: boolean}
        readOnly: {type: boolean, description: "The database refuses writes, so deliveries wait."}
        since: {type: string, format: date-time}
        error: {type: string}
    NodeStatus:
      type: object
      required: [name, version, url, startedAt, seenAt, broker, sender]
      properties:
        name: {type: string}
        version: {type: string}
        url: {type: string}
        startedAt: {type: string, format: date-time}
        seenAt: {type: string, format: date-time}
        broker: {$ref: "#/components/schemas/BackEnd"}
        sender: {$ref: "#/components/schemas/SenderStatus"}
    SenderStatus:
      type: object
      required: [connections, spoolMessages, spoolBytes, blocked]
      properties:
        connections: {type: integer, format: int64}
        spoolMessages: {type: integer, format: int64}
        spoolBytes: {type: integer, format: int64}
        blocked: {type: boolean}
        heldNames: {type: array, items: {type: string}}
    QueueStatus:
      type: object
      required: [name, depth, qos, parallelCount, held, nodes, messages]
      properties:
        name: {type: string}
        depth: {type: integer, format: int64, nullable: true}
        qos: {type: integer, format: int64}
        parallelCount: {type: integer, format: int64}
        held: {type: boolean}
        nodes: {type: array, items: {type: string}}
        messages: {type: array, items: {type: string}}
    ConsumerStatus:
      type: object
      required: [id, messageName, url, queue, paused, waiting, dead, health, condition, diagnosis]
      properties:
        id: {type: integer, format: int64}
        messageName: {type: string}
        names: {type: array, items: {type: string}, description: "Only if messageName is a pattern: the names that the row gets."}
        url: {type: string}
        label: {type: string}
        queue: {type: string, description: "Of a pattern's queues, the one that is worst off."}
        paused: {type: boolean}
        team: {type: string}
        waiting: {type: integer, format: int64}
        dead: {type: integer, format: int64}
        nextAt: {type: string, format: date-time}
        oldestAt: {type: string, format: date-time}
        heldKeys: {type: integer, format: int64, description: "The order keys that wait for one of the dead. Left out if 0."}
        adaptive: {type: boolean, description: "health.slots is the present limit, which follows the answers of the URL."}
        countsUnknown: {type: boolean, description: "waiting and dead are 0 only because the database has not given them."}
        health: {$ref: "#/components/schemas/ConsumerHealth"}
        condition: {type: string, enum: [ok, behind, failing, paused, blocked]}
        diagnosis: {type: string}
    ConsumerHealth:
      type: object
      required: [consumerId, running, slots, slow, attemptMs]
      properties:
        consumerId: {type: integer, format: int64}
        running: {type: integer, format: int64}
        slots: {type: integer, format: int64}
        slow: {type: boolean}
        attemptMs: {type: integer, format: int64}
        waits: {$ref: "#/components/schemas/Reason"}
        resumesAt: {type: string, format: date-time}
        attemptedAt: {type: string, format: date-time}
        failed: {type: integer, format: int64, description: "Of the latest tried messages. Both are given if most failed, but not all."}
        tried: {type: integer, format: int64}
        failingSince: {type: string, format: date-time}
        failure: {$ref: "#/components/schemas/Reason"}
        error: {type: string}
    RowProblem:
      type: object
      required: [table, id, detail]
      properties:
        table: {type: string}
        id: {type: integer, format: int64}
        column: {type: string}
        value: {type: string, description: "What a cell holds that is not of its column's type."}
        team: {type: string, description: "The row's."}
        detail: {type: string}
    Rates:
      type: object
      required: [stepSeconds, points]
      properties:
        stepSeconds: {type: integer, format: int64}
        points: {type: array, items: {$ref: "#/components/schemas/RatePoint"}, description: "Oldest first, with no gaps."}
    RatePoint:
      type: object
      description: "Counts for one step, but waiting is the size of the backlog at its end."
      required: [at, sent, delivered, failed, dead, waiting]
      properties:
        at: {type: string, format: date-time}
        sent: {type: integer, format: int64}
        delivered: {type: integer, format: int64}
        failed: {type: integer, format: int64}
        dead: {type: integer, format: int64}
        waiting: {type: integer, format: int64}
    Health:
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [ok, ready]}
        database: {type: string, enum: [away, read-only], description: "Trouble that does not keep sends from being accepted."}
    Role:
      type: string
      enum: [admin, editor, reader, viewer, sender, worker]
    Grant:
      type: object
      required: [name, role]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        team: {type: string, description: "Limits the role to what is this team's. An editor needs one, and an admin cannot have one."}
        messages: {type: array, items: {type: string}, description: "Limits a sender or a worker to these names and missions, in which * matches anything."}
    Right:
      type: object
      required: [role]
      properties:
        role: {$ref: "#/components/schemas/Role"}
        team: {type: string, description: "Left out for all."}
    TokenRequest:
      type: object
      required: [name, role]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        team: {type: string, description: "Limits the role to what is this team's. An editor needs one, and an admin cannot have one."}
        messages: {type: array, items: {type: string}, description: "Limits a sender or a worker to these names and missions, in which * matches anything."}
        expiresAt: {type: string, format: date-time, description: "When it ends. Left out for never."}
        rateLimit: {type: number, description: "Messages a second on each node, from 0.001 to 1,000,000. Left out for no limit."}
    Token:
      type: object
      required: [id, name, role, createdAt]
      properties:
        id: {type: integer, format: int64}
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        team: {type: string}
        messages: {type: array, items: {type: string}}
        createdAt: {type: string, format: date-time}
        expiresAt: {type: string, format: date-time, description: "When it ends. Left out for never."}
        rateLimit: {type: number, description: "Messages a second on each node, from 0.001 to 1,000,000. Left out for no limit."}
        lastUsedAt: {type: string, format: date-time, description: "Up to about a minute behind. Left out if no use is known."}
        token: {type: string, description: "Only in the answer that creates it."}
    TokenPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Token"}}
        next: {type: string, description: "The cursor of the next page, or empty at the end."}
    SignOnOffer:
      type: object
      required: [enabled]
      properties:
        enabled: {type: boolean}
    SignOnStart:
      type: object
      required: [page]
      properties:
        page: {type: string, description: "The console's URL as the browser has it. The redirect URL is v1/sso/callback below it."}
    SignOnTarget:
      type: object
      required: [url]
      properties:
        url: {type: string, description: "The provider's page."}
    Login:
      type: object
      required: [token]
      properties:
        token: {type: string}
    Identity:
      type: object
      required: [name, role, open, node, version]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        team: {type: string}
        messages: {type: array, items: {type: string}}
        grants: {type: array, items: {$ref: "#/components/schemas/Grant"}, description: "The caller has the rights of each. role, team and messages are those of the first."}
        rights: {type: array, items: {$ref: "#/components/schemas/Right"}, description: "Each role that the grants let the caller act as, once for each team."}
        open: {type: boolean, description: "The node has no admin-token."}
        node: {type: string}
        version: {type: string}
    AuditEntry:
      type: object
      required: [id, at, actor, from, node, action, target, detail]
      properties:
        id: {type: integer, format: int64}
        at: {type: string, format: date-time}
        actor: {type: string}
        from: {type: string}
        node: {type: string}
        action: {type: string}
        target: {type: string}
        detail: {type: string}
        team: {type: string, description: "Whose thing it was. That team may read the entry."}
    AuditEntryPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
        next: {type: string, description: "The cursor of the next page, or empty at the end."}
    TaskState:
      type: string
      enum: [queued, running, paused, succeeded, failed, cancelled]
    TaskCallbacks:
      type: object
      properties:
        startMissionUrl: {type: string}
        endMissionUrl: {type: string}
    TaskSubmission:
      type: object
      required: [mission]
      properties:
        mission: {type: string}
        missionID: {type: string}
        stateCallBack: {$ref: "#/components/schemas/TaskCallbacks"}
        stateParam: {description: Any JSON., nullable: true}
        maxAttempts: {type: integer, format: int64}
        retries: {type: integer, format: int64, minimum: 0, maximum: 1000, description: "How often the task is queued again after a failure."}
        retryDelay: {type: integer, format: int64, minimum: 0, maximum: 2592000, description: "Seconds before each retry; 10 unless given."}
    TaskReceipt:
      type: object
      required: [missionID, state]
      properties:
        missionID: {type: string}
        state: {$ref: "#/components/schemas/TaskState"}
    Task:
      type: object
      required: [mission, missionID, state, attempt, progress, result, instructions, submittedAt]
      properties:
        mission: {type: string}
        missionID: {type: string}
        stateCallBack: {$ref: "#/components/schemas/TaskCallbacks"}
        stateParam: {description: Any JSON., nullable: true}
        maxAttempts: {type: integer, format: int64}
        state: {$ref: "#/components/schemas/TaskState"}
        retries: {type: integer, format: int64}
        retryDelay: {type: integer, format: int64}
        attempt: {type: integer, format: int64}
        failures: {type: integer, format: int64}
        retryAt: {type: string, format: date-time, description: "From when a task that is queued again may start."}
        worker: {type: string}
        progress: {$ref: "#/components/schemas/TaskProgress"}
        result: {description: Any JSON., nullable: true}
        error: {type: string}
        instructions: {type: array, items: {$ref: "#/components/schemas/TaskInstruction"}}
        submittedAt: {type: string, format: date-time}
        startedAt: {type: string, format: date-time}
        finishedAt: {type: string, format: date-time}
    TaskPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Task"}}
        next: {type: string, description: "The cursor of the next page, or empty at the end."}
    TaskProgress:
      type: object
      required: [percent, note]
      properties:
        percent: {type: number}
        note: {type: string}
      nullable: true
    Instruction:
      type: object
      required: [instruction]
      properties:
        instruction: {type: string, description: "cancel, pause, resume, or a word of the worker's own."}
        param: {description: Any JSON., nullable: true}
        callBackUrl: {type: string}
    InstructionReceipt:
      type: object
      required: [instructionID]
      properties:
        instructionID: {type: string}
        missionID: {type: string}
        state: {$ref: "#/components/schemas/TaskState"}
        tasks: {type: integer, format: int64}
        outcome: {type: string, enum: [sent, held, waiting, pending, applied, ignored], description: "What came of an instruction to one task."}
    TaskInstruction:
      type: object
      required: [instruction, instructionID, at, sent]
      properties:
        instruction: {type: string}
        param: {description: Any JSON., nullable: true}
        callBackUrl: {type: string}
        instructionID: {type: string}
        at: {type: string, format: date-time}
        sent: {type: boolean}
        broadcast: {type: boolean}
    Claim:
      type: object
      required: [missions]
      properties:
        missions: {type: array, minItems: 1, maxItems: 32, items: {type: string}}
        wait: {type: number, minimum: 0, maximum: 60, default: 0, description: "Seconds to wait for a task."}
        hold: {type: number, minimum: 1, maximum: 86400, default: 30, description: "Seconds of silence after which the worker loses the task."}
        worker: {type: string, description: "A name for the task to show, such as the host's."}
    ClaimedTask:
      type: object
      required: [mission, missionID, stateCallBack, stateParam, attempt, paused, hold]
      properties:
        mission: {type: string}
        missionID: {type: string}
        stateCallBack: {$ref: "#/components/schemas/WorkerURLs"}
        stateParam: {description: Any JSON., nullable: true}
        attempt: {type: integer, format: int64}
        paused: {type: boolean}
        hold: {type: number}
    WorkerURLs:
      type: object
      required: [startMissionUrl, progressMissionUrl, endMissionUrl]
      properties:
        startMissionUrl: {type: string}
        progressMissionUrl: {type: string}
        endMissionUrl: {type: string}
    ProgressAnswer:
      type: object
      required: [missionID, state, pauseWanted, cancelWanted]
      properties:
        missionID: {type: string}
        state: {$ref: "#/components/schemas/TaskState"}
        pauseWanted: {type: boolean}
        cancelWanted: {type: boolean}
        instructions: {type: array, items: {$ref: "#/components/schemas/WorkerInstruction"}, description: "Only for a claimed task."}
    WorkerInstruction:
      type: object
      required: [instruction, instructionID, param]
      properties:
        instruction: {type: string}
        instructionID: {type: string}
        missionID: {type: string, description: "A broadcast of the worker's own kind has none."}
        param: {description: Any JSON., nullable: true}
        callBackUrl: {type: string}
    StartReport:
      type: object
      properties:
        queue: {type: string, description: "The worker's own queue. The URLs of a claim need none."}
    StartAnswer:
      type: object
      required: [run]
      properties:
        run: {type: boolean}
        attempt: {type: integer, format: int64}
        paused: {type: boolean}
        reason: {type: string}
    ProgressReport:
      type: object
      properties:
        received: {type: string, description: "The ID of the last instruction that came, or empty. Later ones come again. Without it, each comes once."}
        queue: {type: string}
        percent: {type: number}
        note: {type: string}
        paused: {type: boolean}
    EndReport:
      type: object
      properties:
        received: {type: string}
        queue: {type: string}
        state: {type: string, enum: [succeeded, failed, cancelled, queued], description: "succeeded unless given; queued hands the task back."}
        result: {description: Any JSON., nullable: true}
        error: {type: string}
