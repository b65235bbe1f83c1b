# yaml-language-server: $schema=../../schemas/plan.schema.json
version: 1
name: hip-devices
description: The ways of asking about a GPU agree, its settings read back, and a reset empties it.

params:
  amd: $(machine.vendor == 'amd')
  absent: $len(machine.gpus)  # The first number that is no GPU's.

tests:
  - name: current-device
    description: Each thread has its own current GPU, and a refused choice leaves it alone.
    steps:
      - hip.get_device_count:
        as: count
      - assert: count == len(machine.gpus)
      - parallel:
          for: gpu
          in: $machine.gpus
          steps:
            - hip.set_device: $gpu
            - hip.set_device: $absent
              expect_status: hipErrorInvalidDevice
            - hip.set_device: -1
              expect_status: hipErrorInvalidDevice
            - barrier:
              if: count > 1
            - hip.get_device:
              as: current
            - assert: current == gpu
      - hip.get_device:
        as: current
      - assert: {that: current == 0, message: another thread's choice reached this one}

  - name: identity
    description: The single calls agree with the properties, and a PCI address leads back.
    matrix:
      gpu: $machine.gpus
    steps:
      - hip.get_device_properties: $gpu
        as: properties
      - hip.device_get: $gpu
        as: handle
      - hip.device_get_name: $handle
        as: name
      - hip.device_total_mem: $handle
        as: total
      - hip.device_compute_capability: $handle
        as: generation
      - hip.device_get_uuid: $handle
        as: uuid
      - assert:
          - handle == gpu
          - name == properties.name
          - total == properties.total_global_mem > 0
          - generation.major == properties.major > 0
          - generation.minor == properties.minor
          - uuid == properties.uuid
          - len(uuid.strip('0')) > 0
      - hip.device_get_pci_bus_id: $gpu
        as: address
      - let:
          slot: $f"{properties.pci_domain_id:04x}:{properties.pci_bus_id:02x}:{properties.pci_device_id:02x}."
      - assert: address.lower().startswith(slot)
      - hip.device_get_by_pci_bus_id: $address
        as: found
      # The partitions of one GPU share an address.
      - assert: machine.gpu(found).pci == machine.gpu(gpu).pci

  - name: attributes-match-properties
    matrix:
      gpu: $machine.gpus
    steps:
      - hip.get_device_properties: $gpu
        as: p
      - let:
          properties:
            warp_size: $p.warp_size
            max_threads_per_block: $p.max_threads_per_block
            max_block_dim_x: $p.max_threads_dim[0]
            max_block_dim_z: $p.max_threads_dim[2]
            max_grid_dim_x: $p.max_grid_size[0]
            max_grid_dim_y: $p.max_grid_size[1]
            max_shared_memory_per_block: $p.shared_mem_per_block
            max_registers_per_block: $p.regs_per_block
            max_threads_per_multi_processor: $p.max_threads_per_multi_processor
            max_texture_2d_height: $p.max_texture_2d[1]
            max_surface_1d: $p.max_surface_1d
            multiprocessor_count: $p.multi_processor_count
            compute_capability_major: $p.major
            l2_cache_size: $p.l2_cache_size
            memory_bus_width: $p.memory_bus_width
            pci_bus_id: $p.pci_bus_id
            ecc_enabled: $p.ecc_enabled
            managed_memory: $p.managed_memory
            cooperative_launch: $p.cooperative_launch
            memory_pools_supported: $p.memory_pools_supported
      - assert: ["p.warp_size in [32, 64]", p.multi_processor_count > 0]
      - repeat:
          for: name
          in: $sorted(properties.keys())
          steps:
            - hip.device_get_attribute: {attribute: $name, device: $gpu}
              as: value
            - assert: value == properties[name]

  - name: choose-device
    description: Asked for a GPU's own properties, the runtime picks one that has them.
    matrix:
      gpu: $machine.gpus
    steps:
      - hip.get_device_properties: $gpu
        as: wanted
      - hip.choose_device: {properties: $wanted}
        as: chosen
      - hip.get_device_properties: $chosen
        as: got
      - assert: [got.major >= wanted.major, got.total_global_mem >= wanted.total_global_mem]

  - name: versions
    steps:
      - hip.runtime_get_version:
        as: runtime
      - hip.driver_get_version:
        as: driver
      - let:
          major: $(10000000 if amd else 1000)
      - assert: ["driver // major == machine.runtime_version[0]", 0 < runtime // major <= driver // major]

  - name: function-lookup
    let:
      # HIP on NVIDIA looks among the driver's functions.
      known: $(['hipInit', 'hipDeviceGet'] if amd else ['cuInit', 'cuDeviceGet'])
      version: $(600 if amd else 12000)
    steps:
      - repeat:
          for: name
          in: $known
          steps:
            - hip.get_proc_address: {name: $name, version: $version}
              as: found
            - assert: [found.status == 'success', found.address != 0]
          result: $found.address
        as: addresses
      - assert: addresses[0] != addresses[1]
      # NVIDIA succeeds and says so in the result. AMD refuses.
      - hip.get_proc_address: {name: noSuchFunction, version: $version}
        expect_status: $('hipErrorInvalidValue' if amd else 'success')
        as: missing
      - assert: [missing.status == 'symbol_not_found', missing.address == 0]
        if: not amd

  - name: free-memory
    description: What a case allocates stops counting as free, until it is freed.
    exclusive: true
    steps:
      - hip.mem_get_info:
        as: before
      - hip.malloc: 64MiB
        as: buffer
      - hip.mem_get_info:
        as: during
      - hip.free: $buffer
      - hip.mem_get_info:
        as: after
      - assert:
          - 0 < before.free <= before.total == machine.gpu(0).total_bytes
          - during.free <= before.free - 64MiB
          - after.free >= during.free + 64MiB

  - name: synchronize-waits-for-every-stream
    matrix:
      flags: [default, non_blocking]
    steps:
      - hip.stream_create: $flags
        as: stream
      - hip.host_malloc: 4KiB
        as: data
      - buffer.fill: {buffer: $data, value: 0}
      - stream.hold: $stream
        as: hold
      - kernel.run: {builtin: fill, args: [$data, 7, 1024], stream: $stream}
      - parallel:
          for: role
          in: [waits, releases]
          steps:
            - hip.device_synchronize:
              if: role == 'waits'
            - buffer.expect: {buffer: $data, value: 7}
              if: role == 'waits'
            - sleep: 50ms
              if: role == 'releases'
            - stream.release: $hold
              if: role == 'releases'

  - name: absent-gpu-is-refused
    tags: [negative]
    matrix:
      gpu: [-1, $absent]
    steps:
      - hip.device_get: $gpu
        expect_status: &refused hipErrorInvalidDevice
      - hip.get_device_properties: $gpu
        expect_status: *refused
      - hip.device_get_attribute: {attribute: warp_size, device: $gpu}
        expect_status: *refused
      - hip.device_get_name: $gpu
        expect_status: *refused
      - hip.device_total_mem: $gpu
        expect_status: *refused
      - hip.device_compute_capability: $gpu
        expect_status: *refused
      - hip.device_get_uuid: $gpu
        expect_status: *refused
      - hip.device_get_pci_bus_id: $gpu
        expect_status: *refused

  - name: bad-arguments-are-refused
    tags: [negative]
    steps:
      - hip.get_device: {device: null}
        expect_status: &invalid hipErrorInvalidValue
      - hip.get_device_count: {count: null}
        expect_status: *invalid
      - hip.device_get: {handle: null, device: 0}
        expect_status: *invalid
      - hip.get_device_properties: {properties: null}
        expect_status: *invalid
      - hip.device_get_attribute: {value: null, attribute: warp_size}
        expect_status: *invalid
      - hip.device_get_attribute: 9999
        expect_status: *invalid
      - hip.device_get_name: {name: null}
        expect_status: *invalid
      - hip.device_total_mem: {size: null}
        expect_status: *invalid
      - hip.device_compute_capability: {major: null}
        expect_status: *invalid
      - hip.device_get_uuid: {uuid: null}
        expect_status: *invalid
      - hip.device_get_by_pci_bus_id: ffff:ff:1f.0
        expect_status: [hipErrorInvalidValue, hipErrorInvalidDevice]  # AMD's, and NVIDIA's
      - hip.choose_device: {properties: null}
        expect_status: *invalid
      - hip.runtime_get_version: {version: null}
        expect_status: *invalid
      - hip.driver_get_version: {version: null}
        expect_status: *invalid
      - hip.get_device_flags: {flags: null}
        expect_status: *invalid
      - hip.device_get_limit: {value: null, limit: stack_size}
        expect_status: *invalid
      - hip.device_get_limit: 99
        expect_status: [hipErrorInvalidValue, hipErrorUnsupportedLimit]
      - hip.device_get_cache_config: {config: null}
        expect_status: *invalid
      - hip.device_get_shared_mem_config: {config: null}
        expect_status: *invalid

  # One case, since a worker that has changed a setting runs no other.
  - name: settings
    description: Flags, limits and preferences read back as they were set.
    steps:
      - repeat:
          for: schedule
          in: [schedule_blocking_sync, schedule_yield, schedule_spin]
          steps:
            - hip.set_device_flags: $schedule
            - hip.get_device_flags:
              as: flags
            - assert: has_flag(flags, schedule)
      - hip.set_device_flags: 0x8000
        expect_status: hipErrorInvalidValue

      - repeat:
          for: limit
          in: [stack_size, malloc_heap_size]
          steps:
            - hip.device_get_limit: $limit
              as: before
            - hip.device_set_limit: {limit: $limit, value: $(2 * before)}
            - hip.device_get_limit: $limit
              as: after
            - assert: after == 2 * before > 0
      - hip.device_set_limit: {limit: 99, value: 1KiB}
        expect_status: [hipErrorInvalidValue, hipErrorUnsupportedLimit]

      # AMD's caches cannot be divided, so any preference is taken and ignored.
      - hip.device_set_cache_config: prefer_l1
      - hip.device_get_cache_config:
        as: cache
      - assert: cache == ('prefer_none' if amd else 'prefer_l1')
      - hip.device_set_cache_config: 99
        expect_status: hipErrorInvalidValue
        if: not amd

      # Every GPU since NVIDIA's Kepler has banks of four bytes, whatever is asked.
      - hip.device_set_shared_mem_config: eight_byte
      - hip.device_get_shared_mem_config:
        as: banks
      - assert: banks == 'four_byte'
      - hip.device_set_shared_mem_config: 99
        expect_status: hipErrorInvalidValue

  - name: reset
    description: A reset frees the GPU's memory and clears its flags, and the GPU works afterwards.
    exclusive: true
    steps:
      - hip.set_device_flags: schedule_blocking_sync
      - hip.stream_create:
      - hip.malloc: 128MiB
        as: lost
      - kernel.run: {builtin: fill, args: [$lost, 1, 256]}
      - hip.device_synchronize:
      - hip.mem_get_info:
        as: before
      - hip.device_reset:
      - hip.mem_get_info:
        as: after
      - assert: {that: after.free >= before.free + 100MiB, message: the reset kept the memory}
      - hip.get_device_flags:
        as: flags
      - assert: not has_flag(flags, 'schedule_blocking_sync')
      - hip.malloc: 1KiB
        as: data
      - kernel.run: {builtin: fill, args: [$data, 7, 256]}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $data, value: 7}
