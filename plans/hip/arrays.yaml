name: hip-arrays
description: Arrays and mipmapped arrays, and what the runtime says of them.

params:
  float1: {x: 32, f: float}

procedures:
  need_mipmaps:
    steps:
      - hip.malloc_mipmapped_array: {format: $float1, extent: [4, 4], levels: 2}
        expect_status: "$(['success', 'hipErrorNotSupported'] if machine.vendor == 'amd' else 'success')"
        as: mipmap
      - skip: this runtime says that the GPU has no mipmaps, as ROCm 6 does on Linux
        if: mipmap == null

tests:
  - name: a-channel-description-holds-its-arguments
    steps:
      - {hip.create_channel_desc: {x: 16, y: 8, z: 4, w: 2, f: unsigned}, as: format}
      - assert: "[format.x, format.y, format.z, format.w, format.f] == [16, 8, 4, 2, 'unsigned']"

  - name: an-array-keeps-its-format
    include:
      - {bits: 8, channels: 4, kind: unsigned, drivers: unsigned_int8}
      - {bits: 16, channels: 2, kind: signed, drivers: signed_int16}
      - {bits: 16, channels: 1, kind: float, drivers: half}
      - {bits: 32, channels: 1, kind: float, drivers: float}
    let:
      widths: $[bits if channel < channels else 0 for channel in range(4)]
    steps:
      - hip.malloc_array: {format: "$(widths + [kind])", width: 24, height: 5}
        as: array
      - {hip.get_channel_desc: $array, as: found}
      - assert: "[found.x, found.y, found.z, found.w] == widths and found.f == kind"
      - {hip.array_get_descriptor: $array, as: found}
      - assert: found.format == drivers and found.num_channels == channels
      - assert: found.width == 24 and found.height == 5

  - name: an-array-keeps-its-shape
    matrix:
      style: [runtime, driver]
      shape:
        - {extent: [24, 0, 0], flags: default}
        - {extent: [24, 5, 0], flags: default}
        - {extent: [24, 5, 0], flags: surface_load_store}
        - {extent: [24, 5, 3], flags: default}
        - {extent: [24, 5, 3], flags: layered}
    let: {size: $shape.extent, flags: $shape.flags}
    steps:
      - hip.malloc_3d_array: {format: $float1, extent: $size, flags: $flags}
        as: array
        if: style == 'runtime'
      - hip.array_3d_create:
          descriptor: {width: "$size[0]", height: "$size[1]", depth: "$size[2]", flags: $flags}
        as: array
        if: style == 'driver'
      - {hip.array_get_info: $array, as: info}
      - assert: "[info.extent.width, info.extent.height, info.extent.depth] == size"
      - assert: info.format.x == 32 and has_flag(info.flags, flags)
      - {hip.array_3d_get_descriptor: $array, as: found}
      - assert: "[found.width, found.height, found.depth] == size"
      - assert: found.format == 'float' and has_flag(found.flags, flags)

  - name: freeing-an-array-returns-its-memory
    matrix: {style: [runtime, driver]}
    exclusive: true  # The count is the whole GPU's.
    steps:
      - hip.array_create: {descriptor: {width: 4096, height: 2048}}
        as: array
      - {hip.mem_get_info: , as: held}
      - {hip.free_array: $array, if: style == 'runtime'}
      - {hip.array_destroy: $array, if: style == 'driver'}
      - {hip.mem_get_info: , as: freed}
      - assert: freed.free - held.free >= 32MiB

  - name: refusals
    let: {refused: hipErrorInvalidValue}
    steps:
      - {hip.malloc_array: {format: $float1, width: 0}, expect_status: $refused}
      - {hip.malloc_array: {format: $float1, width: 4, array: null}, expect_status: $refused}
      - {hip.malloc_array: {format: $float1, width: 4, height: 1000000}, expect_status: $refused}
      - {hip.malloc_3d_array: {format: $float1, extent: [0, 4, 4]}, expect_status: $refused}
      - {hip.array_create: {descriptor: {width: 4, num_channels: 3}}, expect_status: $refused}
      - {hip.array_3d_create: {descriptor: {width: 4, num_channels: 3}}, expect_status: $refused}
      - {hip.array_get_info: null, expect_status: hipErrorInvalidHandle}
      - {hip.array_get_descriptor: null, expect_status: hipErrorInvalidHandle}
      - {hip.array_3d_get_descriptor: null, expect_status: hipErrorInvalidHandle}
      - {hip.get_channel_desc: null, expect_status: [hipErrorInvalidHandle, $refused]}
      - {hip.array_destroy: null, expect_status: [hipErrorInvalidHandle, $refused]}

  - name: each-level-of-a-mipmap-is-half-the-last
    matrix: {style: [runtime, driver]}
    steps:
      - call: need_mipmaps
      - hip.malloc_mipmapped_array: {format: $float1, extent: [32, 16], levels: 3}
        as: mipmap
        if: style == 'runtime'
      - hip.mipmapped_array_create: {descriptor: {width: 32, height: 16}, levels: 3}
        as: mipmap
        if: style == 'driver'
      - repeat:
          for: level
          in: [0, 1, 2]
          steps:
            - hip.get_mipmapped_array_level: {mipmap: $mipmap, level: $level}
              as: array
              if: style == 'runtime'
            - hip.mipmapped_array_get_level: {mipmap: $mipmap, level: $level}
              as: array
              if: style == 'driver'
            - {hip.array_get_descriptor: $array, as: found}
            - assert: found.width == 32 >> level and found.height == 16 >> level
      - hip.get_mipmapped_array_level: {mipmap: $mipmap, level: 3}
        expect_status: hipErrorInvalidValue

  - name: freeing-a-mipmap-returns-its-memory
    matrix: {style: [runtime, driver]}
    exclusive: true
    steps:
      - call: need_mipmaps
      - hip.malloc_mipmapped_array: {format: $float1, extent: [4096, 2048], levels: 2}
        as: mipmap
      - {hip.mem_get_info: , as: held}
      - {hip.free_mipmapped_array: $mipmap, if: style == 'runtime'}
      - {hip.mipmapped_array_destroy: $mipmap, if: style == 'driver'}
      - {hip.mem_get_info: , as: freed}
      - assert: freed.free - held.free >= 32MiB

  - name: mipmap-refusals
    let:
      # A runtime without mipmaps may say so before it looks at the arguments.
      refused: [hipErrorInvalidValue, hipErrorInvalidHandle, hipErrorNotSupported]
    steps:
      - hip.malloc_mipmapped_array: {format: $float1, extent: [4, 4], levels: 2, mipmap: null}
        expect_status: $refused
      - hip.mipmapped_array_create: {descriptor: {width: 4, height: 4}, levels: 2, mipmap: null}
        expect_status: $refused
      - {hip.get_mipmapped_array_level: {mipmap: null, level: 0}, expect_status: $refused}
      - {hip.mipmapped_array_get_level: {mipmap: null, level: 0}, expect_status: $refused}
      - {hip.mipmapped_array_destroy: null, expect_status: $refused}
      # CUDA takes null as nothing to free.
      - hip.free_mipmapped_array: null
        expect_status: "$('success' if machine.vendor == 'nvidia' else refused)"
