# yaml-language-server: $schema=../../schemas/plan.schema.json
version: 1
name: hip-ipc
description: A second process reaches the memory, events and pools that the first one exports.

# Each process takes a second or two to start, so one case tries several things in it.
tests:
  - name: memory-of-any-size-exports
    requires: {os: linux}
    matrix: {size: [1, 100, 2MiB, 2200001]}
    steps:
      - {hip.malloc: $size, as: memory}
      - {hip.malloc: $size, as: other}
      - {hip.ipc_get_mem_handle: $memory, as: handle}
      - {hip.ipc_get_mem_handle: $other, as: others_handle}
      - assert: handle != others_handle

  - name: both-processes-see-the-same-memory
    description: The small sizes share a block with their neighbours, which must stay untouched.
    requires: {os: linux}
    let: {sizes: [1, 100, 4096, 2MiB, 2200001]}
    steps:
      - repeat:
          for: size
          in: $sizes
          steps:
            - {hip.malloc: $size, as: memory}
            - buffer.fill: {buffer: $memory, seed: $size}
            - {hip.ipc_get_mem_handle: $memory, as: handle}
          result: {memory: $memory, handle: $handle}
        as: exported
      - spawn:
          with: {sizes: $sizes, handles: "$[each.handle for each in exported]"}
          steps:
            - repeat:
                for: n
                in: $len(sizes)
                steps:
                  - {hip.ipc_open_mem_handle: "$handles[n]", as: opened}
                  - let: {shared: "$opened.slice(0, sizes[n])"}
                  - buffer.expect: {buffer: $shared, seed: "$sizes[n]"}
                  - buffer.fill: {buffer: $shared, byte: $(n + 1)}
                  - hip.ipc_close_mem_handle: $opened
            - {hip.ipc_open_mem_handle: "$handles[-1]", as: reopened}
            - hip.ipc_close_mem_handle: $reopened
            - hip.mem_get_address_range: $reopened
              expect_status: any_error
              label: closed memory is unknown again
      - repeat:
          for: n
          in: $len(sizes)
          steps:
            - buffer.expect: {buffer: "$exported[n].memory", byte: $(n + 1)}

  - name: a-process-with-another-gpu-opens-memory
    requires: {os: linux, gpus: 2}
    steps:
      - {hip.device_can_access_peer: {device: 0, peer: 1}, as: can_access}
      - {skip: GPU 0 cannot reach GPU 1's memory, if: not can_access}
      - hip.set_device: 1
      - {hip.malloc: 2MiB, as: memory}
      - buffer.fill: {buffer: $memory, seed: 1}
      - {hip.ipc_get_mem_handle: $memory, as: handle}
      - spawn:
          with: {handle: $handle}
          steps:
            - {hip.ipc_open_mem_handle: $handle, as: shared}
            - buffer.expect: {buffer: $shared, seed: 1}

  - name: another-process-waits-for-an-event
    requires: {os: linux}
    steps:
      - {hip.event_create_with_flags: [interprocess, disable_timing], as: event}
      - {hip.ipc_get_event_handle: $event, as: handle}
      - hip.event_record: $event
      - spawn:
          with: {handle: $handle}
          steps:
            - {hip.ipc_open_event_handle: $handle, as: opened}
            - hip.event_synchronize: $opened
            - {hip.event_query: $opened, expect_status: success}

  - name: an-event-is-pending-in-another-process-too
    requires: {os: linux}
    xfail:
      if: machine.vendor == 'amd' and machine.runtime_version[:2] == [6, 3]
      reason: in ROCm 6.3 a record never reaches the event's shared memory, so it always looks done
      match: wanted hipErrorNotReady
    steps:
      - {hip.stream_create: [non_blocking], as: stream}
      - {hip.event_create_with_flags: [interprocess, disable_timing], as: event}
      - {hip.ipc_get_event_handle: $event, as: handle}
      - {stream.hold: $stream, as: hold}
      - hip.event_record: {event: $event, stream: $stream}
      - spawn:
          with: {handle: $handle}
          steps:
            - {hip.ipc_open_event_handle: $handle, as: opened}
            - {hip.event_query: $opened, expect_status: hipErrorNotReady}
      - stream.release: $hold
      - hip.stream_synchronize: $stream

  - name: another-process-imports-from-a-pool
    requires: {os: linux, pools: true}
    steps:
      - {hip.mem_pool_create: {handle_types: posix_file_descriptor}, as: pool}
      - {hip.mem_pool_export_to_shareable_handle: $pool, as: descriptor}
      - {hip.malloc_from_pool_async: {size: 2MiB, pool: $pool, stream: null}, as: memory}
      - hip.stream_synchronize: null
      - buffer.fill: {buffer: $memory, seed: 2}
      - {hip.mem_pool_export_pointer: $memory, as: data}
      - spawn:
          with: {descriptor: $descriptor, data: $data}
          steps:
            - {hip.mem_pool_import_from_shareable_handle: $descriptor, as: pool}
            - {hip.mem_pool_import_pointer: {pool: $pool, export_data: $data}, as: imported}
            - let: {shared: "$imported.slice(0, 2097152)"}
            - buffer.expect: {buffer: $shared, seed: 2}
            - buffer.fill: {buffer: $shared, seed: 3}
      - buffer.expect: {buffer: $memory, seed: 3}

  - name: bad-memory-handles-are-refused
    requires: {os: linux}
    steps:
      - {hip.malloc: 2MiB, as: memory}
      - {hip.ipc_get_mem_handle: $memory, as: handle}
      - {hip.ipc_get_mem_handle: null, expect_status: hipErrorInvalidValue}
      - {hip.ipc_open_mem_handle: $handle, expect_status: any_error, label: in its own process}
      - {hip.ipc_open_mem_handle: {handle: $handle, flags: 2}, expect_status: hipErrorInvalidValue}
      - {hip.ipc_open_mem_handle: "00", expect_status: any_error}
      - {hip.ipc_close_mem_handle: null, expect_status: hipErrorInvalidValue}

  - name: bad-event-handles-are-refused
    requires: {os: linux}
    steps:
      - {hip.event_create: , as: ordinary}
      - {hip.ipc_get_event_handle: $ordinary, expect_status: any_error}
      - {hip.ipc_get_event_handle: null, expect_status: any_error}
      - {hip.event_create_with_flags: [interprocess, disable_timing], as: event}
      - {hip.ipc_get_event_handle: $event, as: handle}
      - {hip.ipc_open_event_handle: $handle, expect_status: any_error, label: in its own process}

  - name: bad-pool-handles-are-refused
    requires: {os: linux, pools: true}
    steps:
      - {hip.mem_pool_create: , as: private}
      - {hip.mem_pool_export_to_shareable_handle: $private, expect_status: hipErrorInvalidValue}
      - {hip.mem_pool_export_to_shareable_handle: null, expect_status: hipErrorInvalidValue}
      - hip.mem_pool_import_from_shareable_handle: {shareable_handle: 0, flags: 1}
        expect_status: hipErrorInvalidValue
      - {hip.mem_pool_export_pointer: null, expect_status: hipErrorInvalidValue}
      - hip.mem_pool_import_pointer: {pool: null, export_data: "00"}
        expect_status: hipErrorInvalidValue
