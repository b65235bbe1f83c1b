# yaml-language-server: $schema=../../schemas/plan.schema.json
version: 1
name: hip-events
description: An event happens when its stream reaches it, and the host and other streams can wait.

procedures:
  pending-fill:
    description: A held stream, on which a kernel that writes sevens waits.
    steps:
      - hip.stream_create: non_blocking
        as: stream
      - hip.host_malloc: 256
        as: data
      - buffer.fill: {buffer: $data, value: 0}
      - stream.hold: $stream
        as: hold
      - kernel.run: {builtin: fill, args: [$data, 7, 64], stream: $stream}
    result: {stream: $stream, data: $data, hold: $hold}

tests:
  - name: happens-after-earlier-work
    matrix:
      flags: [default, blocking_sync, disable_timing]
    steps:
      - hip.event_create_with_flags: $flags
        as: event
      - hip.event_query: $event
        expect_status: success
        label: an event that was never recorded
      - call: pending-fill
        as: work
      - hip.event_record: {event: $event, stream: $work.stream}
      - hip.event_query: $event
        expect_status: hipErrorNotReady
      - parallel:
          for: role
          in: [waits, releases]
          steps:
            - hip.event_synchronize: $event
              if: role == 'waits'
            - buffer.expect: {buffer: $work.data, value: 7}
              if: role == 'waits'
            - sleep: 50ms
              if: role == 'releases'
            - stream.release: $work.hold
              if: role == 'releases'
      - hip.event_query: $event
        expect_status: success
      - hip.event_destroy: $event

  - name: record-with-flags
    steps:
      - hip.event_create:
        as: event
      - call: pending-fill
        as: work
      - hip.event_record_with_flags: {event: $event, stream: $work.stream}
      - hip.event_query: $event
        expect_status: hipErrorNotReady
      - stream.release: $work.hold
      - hip.event_synchronize: $event
      - buffer.expect: {buffer: $work.data, value: 7}
      - hip.event_record_with_flags: {event: $event, flags: 0x10}
        expect_status: hipErrorInvalidValue

  - name: orders-two-streams
    description: The wait is for the record that came before it, whatever is recorded later.
    matrix:
      gpu: $machine.gpus[:2]
    steps:
      - hip.event_create:
        as: event
      - hip.stream_create_with_priority: {flags: non_blocking, priority: -1}
        as: idle
      - hip.host_malloc: {size: 256, flags: portable}
        as: copy
      - buffer.fill: {buffer: $copy, value: 1}
      - hip.set_device: $gpu
      # Another priority, so that no shared hardware queue can make it wait.
      - hip.stream_create_with_priority: {flags: non_blocking, priority: -1}
        as: waiter
      - hip.set_device: 0
      - call: pending-fill
        as: work
      - hip.event_record: {event: $event, stream: $work.stream}
      - hip.stream_wait_event: {stream: $waiter, event: $event}
      - hip.event_record: {event: $event, stream: $idle}
      - kernel.run: {builtin: copy, args: [$work.data, $copy, 64], stream: $waiter}
      - sleep: 20ms
      - buffer.expect: {buffer: $copy, value: 1}
      - stream.release: $work.hold
      - hip.stream_synchronize: $waiter
      - buffer.expect: {buffer: $copy, value: 7}

  - name: elapsed-time
    description: The time between two events is at least as long as the stream was held.
    steps:
      - hip.event_create:
        as: start
      - hip.event_create:
        as: stop
      - hip.stream_create: non_blocking
        as: stream
      - hip.event_record: {event: $start, stream: $stream}
      - hip.event_synchronize: $start
      - stream.hold: $stream
        as: hold
      - hip.event_record: {event: $stop, stream: $stream}
      - hip.event_elapsed_time: {start: $start, stop: $stop}
        expect_status: hipErrorNotReady
      - sleep: 50ms
      - stream.release: $hold
      - hip.event_synchronize: $stop
      - hip.event_elapsed_time: {start: $start, stop: $stop}
        as: milliseconds
      # The host's clock and the GPU's may differ a little.
      - assert: 45 <= milliseconds < 60000

  - name: untimed-events-have-no-elapsed-time
    tags: [negative]
    steps:
      - hip.event_create:
        as: timed
      - hip.event_create:
        as: unrecorded
      - hip.event_create: disable_timing
        as: untimed
      - hip.event_record: $timed
      - hip.event_record: $untimed
      - hip.device_synchronize:
      - repeat:
          for: stop
          in: [$unrecorded, $untimed, null]
          steps:
            - hip.event_elapsed_time: {start: $timed, stop: $stop}
              expect_status: hipErrorInvalidHandle

  - name: bad-arguments-are-refused
    tags: [negative]
    steps:
      - hip.event_create_with_flags: 0x10
        expect_status: hipErrorInvalidValue
      - hip.event_create_with_flags: interprocess
        expect_status: hipErrorInvalidValue
        label: interprocess without disable_timing
      - hip.event_record: null
        expect_status: &null-event hipErrorInvalidHandle
      - hip.event_query: null
        expect_status: *null-event
      - hip.event_synchronize: null
        expect_status: *null-event
      - hip.event_destroy: null
        expect_status: *null-event
      - hip.stream_wait_event: {stream: null, event: null}
        expect_status: *null-event
      - hip.event_create: {event: null}
        expect_status: hipErrorInvalidValue

  - name: destroyed-event-is-refused
    description: ROCm keeps a list of its events. CUDA leaves the use of a destroyed one undefined.
    tags: [negative]
    requires: {vendor: amd}
    steps:
      - hip.event_create:
        as: event
      - hip.event_destroy: $event
      - hip.event_destroy: $event
        expect_status: [hipErrorContextIsDestroyed, hipErrorInvalidHandle]
