# yaml-language-server: $schema=../../schemas/plan.schema.json
version: 1
name: hip-contexts
description: >-
  A thread's stack of contexts, and each GPU's primary context. A worker that has changed a context
  runs no other case, so these cases are few and long.

params:
  amd: $(machine.vendor == 'amd')
  absent: $len(machine.gpus)  # The first number that is no GPU's.
  last: $(len(machine.gpus) - 1)

procedures:
  compute:
    description: Memory can be allocated, set and read in the current context.
    steps:
      - hip.malloc: 4KiB
        as: data
      - hip.memset: {buffer: $data, byte: 7}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $data, byte: 7}

tests:
  - name: init
    steps:
      - hip.init:
        expect_status: success
      - hip.init: 1
        expect_status: hipErrorInvalidValue

  - name: context-follows-the-device
    matrix:
      gpu: $machine.gpus
    device: $gpu
    steps:
      - hip.ctx_get_current:
        as: current
      - hip.ctx_get_device:
        as: device
      - hip.device_primary_ctx_get_state: $gpu
        as: state
      - assert: [current != null, device == gpu]
      - hip.ctx_get_device: {device: null}
        expect_status: hipErrorInvalidValue
      - hip.device_primary_ctx_get_state: $absent
        expect_status: hipErrorInvalidDevice

  - name: stack
    steps:
      - hip.ctx_create: {device: 0}
        as: first
      - hip.ctx_create: {device: $last}
        as: second
      - hip.ctx_pop_current:
        as: popped
      - assert: popped == second
      - hip.ctx_pop_current:
        as: popped
      - assert: popped == first

      - hip.ctx_push_current: $second
      - hip.ctx_get_current:
        as: current
      - hip.ctx_get_device:
        as: device
      - assert: [current == second, device == last]
      - call: compute

      - hip.ctx_set_current: $first
      - hip.ctx_get_current:
        as: current
      - hip.get_device:
        as: device
      - assert: [current == first, device == 0]

      # Destroying the top context pops it. NVIDIA's stack began with the primary context.
      - hip.ctx_destroy: $first
      - hip.ctx_pop_current:
        if: not amd
      - hip.ctx_pop_current:
        expect_status: hipErrorInvalidContext
        label: the empty stack
      - hip.ctx_destroy: $second

      - hip.ctx_create: {device: $absent}
        expect_status: [hipErrorInvalidValue, hipErrorInvalidDevice]  # AMD's, and NVIDIA's
      - hip.ctx_push_current: null
        expect_status: [hipErrorInvalidContext, hipErrorInvalidValue]
      - hip.ctx_destroy: null
        expect_status: hipErrorInvalidValue

  - name: settings-on-nvidia
    requires: {vendor: nvidia}
    steps:
      - hip.ctx_get_current:
        as: primary
      - hip.ctx_create: {flags: schedule_blocking_sync}
        as: context
      - hip.ctx_get_flags:
        as: flags
      - hip.ctx_get_api_version: $context
        as: version
      - assert: ["has_flag(flags, 'schedule_blocking_sync')", version >= 3020]
      - hip.ctx_set_cache_config: prefer_shared
      - hip.ctx_get_cache_config:
        as: cache
      - hip.ctx_set_shared_mem_config: eight_byte
      - hip.ctx_get_shared_mem_config:
        as: banks
      - assert: [cache == 'prefer_shared', banks == 'four_byte']
      - hip.ctx_set_cache_config: 99
        expect_status: hipErrorInvalidValue
      - hip.ctx_set_shared_mem_config: 99
        expect_status: hipErrorInvalidValue
      - hip.malloc: 256MiB
        as: data
      - hip.stream_create: non_blocking
        as: stream
      - hip.memset_async: {buffer: $data, byte: 7, stream: $stream}
      - hip.ctx_synchronize:
      - hip.stream_query: $stream
        expect_status: success
      # Both contexts are on one GPU.
      - hip.ctx_enable_peer_access: $primary
        expect_status: any_error
      - hip.ctx_disable_peer_access: $primary
        expect_status: any_error

  - name: primary-context
    description: On AMD it also covers the settings, most of which HIP documents as not supported.
    steps:
      - hip.ctx_get_current:
        as: current
      - hip.device_primary_ctx_retain: 0
        as: primary
      - assert: primary == current
      - call: compute
      - hip.device_primary_ctx_get_state: 0
        as: state
      - assert: state.active
      - hip.device_primary_ctx_release: 0

      # ROCm takes the primary context to be always in use.
      - hip.device_primary_ctx_set_flags: {device: 0, flags: schedule_blocking_sync}
        expect_status: $('hipErrorContextAlreadyInUse' if amd else 'success')
      - hip.device_primary_ctx_get_state: 0
        as: state
      - assert: has_flag(state.flags, 'schedule_blocking_sync') == (not amd)

      - when:
          condition: amd
          steps:
            - hip.ctx_get_shared_mem_config:
              as: banks
            - assert: banks == 'four_byte'
            - hip.ctx_get_api_version: $primary
              expect_status: &unsupported hipErrorNotSupported
            - hip.ctx_get_flags:
              expect_status: *unsupported
            - hip.ctx_synchronize:
              expect_status: *unsupported
            - hip.ctx_get_cache_config:
              expect_status: *unsupported
            - hip.ctx_set_cache_config: prefer_shared
              expect_status: *unsupported
            - hip.ctx_set_shared_mem_config: eight_byte
              expect_status: *unsupported
            # These two succeed and do nothing.
            - hip.ctx_enable_peer_access: $primary
            - hip.ctx_disable_peer_access: $primary

      # ROCm's reset does nothing.
      - hip.device_primary_ctx_reset: 0
      - hip.device_primary_ctx_get_state: 0
        as: state
      - assert: not state.active
        if: not amd
      - hip.set_device: 0
      - call: compute

      - hip.device_primary_ctx_retain: $absent
        expect_status: &absent hipErrorInvalidDevice
      - hip.device_primary_ctx_release: $absent
        expect_status: *absent
      - hip.device_primary_ctx_set_flags: {device: $absent}
        expect_status: *absent
